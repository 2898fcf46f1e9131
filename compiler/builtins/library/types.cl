// The sets that templates range over, and what they may ask of a type.

@set signed = char short int long
@set unsigned = uchar ushort uint ulong
@set integers = signed unsigned
// The types that the machine computes in. `half` goes through `float`.
@set reals = float double
@set floats = reals half
@set scalars = integers floats

// The operations of reductions and scans, each with the types that it takes.
@set arithmetic = add:scalars mul:scalars min:scalars max:scalars and:integers or:integers xor:integers

@set vectors = 2 3 4 8 16
@set widths = "" vectors

@set shared = global local generic
@set writable = shared private
@set readable = writable constant

@set directed = _rtz _rtp _rtn
@set roundings = "" _rte directed

// `signed` and `unsigned` are the integers of the same size; `s` starts the names of operations.
@with char   bits=8  signed=char  unsigned=uchar  s=s min=CHAR_MIN max=CHAR_MAX  wide=short
@with uchar  bits=8  signed=char  unsigned=uchar  s=u min=0        max=UCHAR_MAX wide=ushort
@with short  bits=16 signed=short unsigned=ushort s=s min=SHRT_MIN max=SHRT_MAX  wide=int
@with ushort bits=16 signed=short unsigned=ushort s=u min=0        max=USHRT_MAX wide=uint
@with int    bits=32 signed=int   unsigned=uint   s=s min=INT_MIN  max=INT_MAX   wide=long
@with uint   bits=32 signed=int   unsigned=uint   s=u min=0        max=UINT_MAX  wide=ulong
@with long   bits=64 signed=long  unsigned=ulong  s=s min=LONG_MIN max=LONG_MAX
@with ulong  bits=64 signed=long  unsigned=ulong  s=u min=0        max=ULONG_MAX
@with half   bits=16 signed=short unsigned=ushort
@with float  bits=32 signed=int   unsigned=uint
@with double bits=64 signed=long  unsigned=ulong

// `fraction` counts the stored bits of the significand, and `unit` is two to that power.
@with float  fraction=23 bias=127  unit=0x1p23f tiny=FLT_MIN below_one=0x1.fffffep-1f
@with double fraction=52 bias=1023 unit=0x1p52  tiny=DBL_MIN below_one=0x1.fffffffffffffp-1
@with half   tiny=0x1p-14f
@with half   sign=0x8000              quiet_nan=0x7e00
@with float  sign=0x80000000u         quiet_nan=0x7fc00000u
@with double sign=0x8000000000000000ul quiet_nan=0x7ff8000000000000ul

// The width whose size a vector has.
@with "" padded=""
@with 2  padded=2
@with 3  padded=4
@with 4  padded=4
@with 8  padded=8
@with 16 padded=16
