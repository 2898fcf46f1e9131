// Correct code that comes close to each warning.
#define N 4
#define NOTHING(x)
#define IGNORE(x) 0
enum side { LEFT, RIGHT };
struct grows { int count; int items[1]; };

int endless(int x) { while (1) { if (x++ > 9) return x; } }
int both(int x) { if (x) return 1; else return 2; }
int once(int x) { do { return x; } while (0); }
int all_sides(enum side s) { switch (s) { case LEFT: return 1; case RIGHT: return 2; } }
int with_default(int x) { switch (x) { case 0: return 1; default: return 2; } }
int fixed(int x) { if (N > 2) return x; }
int stops(int x) { if (x) return 1; __builtin_unreachable(); }
int jumps(int x) { again: if (x-- < 0) return 0; goto again; }

kernel void k(global int *a, volatile global int *cell, global struct grows *g, float4 v, int i) {
    int t[N];
    int *end = &t[N];
    if (N > 4) t[4] = 1 / (N - 4);
    if (i && N > 4 && t[4]) a[0] = N > 4 ? t[4] : sizeof t[9];
    switch (N) { case 8: t[7] = 0; break; case 4: t[3] = 0; }
    g->items[5] = 0;

    if ((i = a[0])) a[1] = (i & 1) == 0;
    a[2] = i < 1 & i > -4;
    a[3] = (1 << (i - 1)) + ((!i) == 1) + (i > 1 && N) + (i && 1);
    if (i) { if (a[0]) a[1] = 1; else a[1] = 2; }
    if (i) NOTHING(i);
    if (i); else a[0] = 1;
    while (a[i++]);

    (void)i;
    *cell;
    IGNORE(i);
    i && a[0]++;
    a[4] = ({ i + 1; });
    atomic_inc(cell);
    for (i = 0, a[0] = 0; i < 4; i++, a[0]++) {}

    uchar low = -1, high = 255;
    a[5] = 2.0f;
    a[6] = (char)300 + (low == 255) + v.x / 0;
    printf("%lu %c %5.2f %v4hlf %s %p %% %hhx\n", get_global_id(0), high, v.x, v, "s", a, low);
    if (N == 4) return;
    t[4] = 0;
}
