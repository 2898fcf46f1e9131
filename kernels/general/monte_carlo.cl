// Asian call option: each work-item averages the payoff of its own random price paths.
uint xorshift(uint *state)
{
    uint x = *state;
    x ^= x << 13;
    x ^= x >> 17;
    x ^= x << 5;
    return *state = x;
}

float uniform(uint *state)
{
    return ((xorshift(state) >> 8) + 1) * (1.0f / 16777216.0f);
}

// Box and Muller's transform.
float gaussian(uint *state)
{
    float radius = sqrt(-2.0f * log(uniform(state)));
    return radius * cos(2.0f * M_PI_F * uniform(state));
}

__kernel void monte_carlo(__global const uint *seeds, __global float *payoffs, float spot,
                          float strike, float drift, float volatility, int paths, int steps)
{
    int gid = get_global_id(0);
    uint state = seeds[gid];
    float total = 0.0f;
    for (int path = 0; path < paths; path++) {
        float price = spot;
        float sum = 0.0f;
        for (int step = 0; step < steps; step++) {
            price *= exp(drift + volatility * gaussian(&state));
            sum += price;
        }
        float gain = sum / steps - strike;
        if (gain > 0.0f)
            total += gain;
    }
    payoffs[gid] = total / paths;
}
