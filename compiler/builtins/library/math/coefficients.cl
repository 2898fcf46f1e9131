// Written by coefficients.py: change that script, not this file.

@with float ln2=0x1.62e43p-1f
@with float log2e=0x1.715476p0f
@with float log10e=0x1.bcb7b2p-2f
@with float log10_2=0x1.344136p-2f
@with float two_thirds_log2e=0x1.ec709ep-1f
@with float pi=0x1.921fb6p1f
@with float ln2_low=(-0x1.05c61p-29f)
@with float log2e_low=0x1.4ae0cp-26f
@with float log10e_low=(-0x1.5b235ep-27f)
@with float log10_2_low=(-0x1.ec10cp-27f)
@with float two_thirds_log2e_low=(-0x1.e2fe02p-28f)
@with float pi_low=(-0x1.777a5cp-24f)
@with float pi_first=0x1.921fb4p1f
@with float pi_second=0x1.4442dp-23f
@with float pi_third=0x1.846988p-47f
@with float log2_10=0x1.a934fp1f
@with float inverse_pi=0x1.45f306p-2f
@with float sqrt_half=0x1.6a09e6p-1f
@with float cbrt2=0x1.428a3p0f
@with float degrees_per_radian=0x1.ca5dc2p5f
@with float radians_per_degree=0x1.1df46ap-6f
@with float stirling_constant=0x1.acfe3ap-2f
@with double ln2=0x1.62e42fefa39efp-1
@with double log2e=0x1.71547652b82fep0
@with double log10e=0x1.bcb7b1526e50ep-2
@with double log10_2=0x1.34413509f79ffp-2
@with double two_thirds_log2e=0x1.ec709dc3a03fdp-1
@with double pi=0x1.921fb54442d18p1
@with double ln2_low=0x1.abc9e3b39803fp-56
@with double log2e_low=0x1.777d0ffda0d24p-56
@with double log10e_low=0x1.95355baaafad3p-57
@with double log10_2_low=(-0x1.9dc1da994fd21p-59)
@with double two_thirds_log2e_low=0x1.d27f05548af0cp-55
@with double pi_low=0x1.1a62633145c07p-53
@with double pi_first=0x1.921fb54442d18p1
@with double pi_second=0x1.1a62633145c06p-53
@with double pi_third=0x1.c1cd129024e08p-106
@with double log2_10=0x1.a934f0979a371p1
@with double inverse_pi=0x1.45f306dc9c883p-2
@with double sqrt_half=0x1.6a09e667f3bcdp-1
@with double cbrt2=0x1.428a2f98d728bp0
@with double degrees_per_radian=0x1.ca5dc1a63c1f8p5
@with double radians_per_degree=0x1.1df46a2529d39p-6
@with double stirling_constant=0x1.acfe390c97d69p-2

// The bits of 2 / pi, with the binary point after the first word.
constant ulong __hd_two_over_pi[20] = {
    0x0000000000000000ul, 0xa2f9836e4e441529ul, 0xfc2757d1f534ddc0ul, 0xdb6295993c439041ul,
    0xfe5163abdebbc561ul, 0xb7246e3a424dd2e0ul, 0x06492eea09d1921cul, 0xfe1deb1cb129a73eul,
    0xe88235f52ebb4484ul, 0xe99c7026b45f7e41ul, 0x3991d639835339f4ul, 0x9c845f8bbdf9283bul,
    0x1ff897ffde05980ful, 0xef2f118b5a0a6d1ful, 0x6d367ecf27cb09b7ul, 0x4f463f669e5fea2dul,
    0x7527bac7ebe5f17bul, 0x3d0739f78a5292eaul, 0x6bfb5fb11f8d5d08ul, 0x56033046fc7b6babul,
};

// The same as a sum, in parts of 29 bits: their products with a float are exact.
constant double __hd_two_over_pi_parts[7] = {
    0x1.45f306dp-1,
    0x1.9391054p-30,
    0x1.4fe13abp-59,
    0x1.d1f534dp-88,
    0x1.b81b6c5p-117,
    0x1.5993c4p-148,
    0x1.c820ff2p-175,
};

// e^x, within 2^-28.1.
float __hd_exp_poly(float x) {
    float p = 0x1.6a426p-10f;
    p = __ir_mad(p, x, 0x1.123904p-7f);
    p = __ir_mad(p, x, 0x1.5558bap-5f);
    p = __ir_mad(p, x, 0x1.555492p-3f);
    p = __ir_mad(p, x, 0x1.fffffcp-2f);
    p = __ir_mad(p, x, 0x1p0f);
    return __ir_mad(p, x, 0x1p0f);
}

// e^x, within 2^-57.7.
double __hd_exp_poly(double x) {
    double p = 0x1.ad9c6c6f66cc1p-26;
    p = __ir_mad(p, x, 0x1.28ad640c6d9f1p-22);
    p = __ir_mad(p, x, 0x1.71df0ec16004bp-19);
    p = __ir_mad(p, x, 0x1.a0199a09ae1aap-16);
    p = __ir_mad(p, x, 0x1.a01a01373078bp-13);
    p = __ir_mad(p, x, 0x1.6c16c18439585p-10);
    p = __ir_mad(p, x, 0x1.1111111124978p-7);
    p = __ir_mad(p, x, 0x1.55555555507a1p-5);
    p = __ir_mad(p, x, 0x1.555555555550cp-3);
    p = __ir_mad(p, x, 0x1.000000000000ap-1);
    p = __ir_mad(p, x, 0x1p0);
    return __ir_mad(p, x, 0x1p0);
}

// e^x, within 2^-23.4.
float __hd_native_exp_poly(float x) {
    float p = 0x1.0f983ap-7f;
    p = __ir_mad(p, x, 0x1.573a5p-5f);
    p = __ir_mad(p, x, 0x1.555a8ep-3f);
    p = __ir_mad(p, x, 0x1.fffdc6p-2f);
    p = __ir_mad(p, x, 0x1.fffff6p-1f);
    return __ir_mad(p, x, 0x1p0f);
}

// 2^x, within 2^-23.4.
float __hd_exp2_poly(float x) {
    float p = 0x1.5bd7bep-10f;
    p = __ir_mad(p, x, 0x1.3ce8bep-7f);
    p = __ir_mad(p, x, 0x1.c6b6dep-5f);
    p = __ir_mad(p, x, 0x1.ebf9c2p-3f);
    p = __ir_mad(p, x, 0x1.62e42ap-1f);
    return __ir_mad(p, x, 0x1p0f);
}

// 2^x, within 2^-57.6.
double __hd_exp2_poly(double x) {
    double p = 0x1.e81064ffb23afp-32;
    p = __ir_mad(p, x, 0x1.e611bf0008373p-28);
    p = __ir_mad(p, x, 0x1.b5260ca975aabp-24);
    p = __ir_mad(p, x, 0x1.62bfcdceeed5dp-20);
    p = __ir_mad(p, x, 0x1.ffcbfbf93fd3dp-17);
    p = __ir_mad(p, x, 0x1.4309130c061ebp-13);
    p = __ir_mad(p, x, 0x1.5d87fe78b39edp-10);
    p = __ir_mad(p, x, 0x1.3b2ab6fba11e5p-7);
    p = __ir_mad(p, x, 0x1.c6b08d704a0d5p-5);
    p = __ir_mad(p, x, 0x1.ebfbdff82c59cp-3);
    p = __ir_mad(p, x, 0x1.62e42fefa39efp-1);
    return __ir_mad(p, x, 0x1p0);
}

// 10^x, within 2^-28.4.
float __hd_exp10_poly(float x) {
    float p = 0x1.a63abp-3f;
    p = __ir_mad(p, x, 0x1.1569fep-1f);
    p = __ir_mad(p, x, 0x1.2bdap0f);
    p = __ir_mad(p, x, 0x1.046f9cp1f);
    p = __ir_mad(p, x, 0x1.53524ap1f);
    p = __ir_mad(p, x, 0x1.26bb1cp1f);
    return __ir_mad(p, x, 0x1p0f);
}

// 10^x, within 2^-57.6.
double __hd_exp10_poly(double x) {
    double p = 0x1.f85dc6a880389p-13;
    p = __ir_mad(p, x, 0x1.2f6bf58cc3e91p-10);
    p = __ir_mad(p, x, 0x1.48996210b2cdbp-8);
    p = __ir_mad(p, x, 0x1.41166659a52dp-6);
    p = __ir_mad(p, x, 0x1.16e4df1a66cf9p-4);
    p = __ir_mad(p, x, 0x1.a7ed709c969b7p-3);
    p = __ir_mad(p, x, 0x1.1429ffd210ed8p-1);
    p = __ir_mad(p, x, 0x1.2bd7609fd6664p0);
    p = __ir_mad(p, x, 0x1.0470591de2b7bp1);
    p = __ir_mad(p, x, 0x1.53524c73cea6fp1);
    p = __ir_mad(p, x, 0x1.26bb1bbb55516p1);
    return __ir_mad(p, x, 0x1p0);
}

// 2^x, within 2^-28.2.
float __hd_pow_exp2_poly(float x) {
    float p = 0x1.416d1p-13f;
    p = __ir_mad(p, x, 0x1.5f08ap-10f);
    p = __ir_mad(p, x, 0x1.3b2ddep-7f);
    p = __ir_mad(p, x, 0x1.c6af7cp-5f);
    p = __ir_mad(p, x, 0x1.ebfbdcp-3f);
    p = __ir_mad(p, x, 0x1.62e43p-1f);
    return __ir_mad(p, x, 0x1p0f);
}

// 2^x, within 2^-57.6.
double __hd_pow_exp2_poly(double x) {
    double p = 0x1.e81064ffb23afp-32;
    p = __ir_mad(p, x, 0x1.e611bf0008373p-28);
    p = __ir_mad(p, x, 0x1.b5260ca975aabp-24);
    p = __ir_mad(p, x, 0x1.62bfcdceeed5dp-20);
    p = __ir_mad(p, x, 0x1.ffcbfbf93fd3dp-17);
    p = __ir_mad(p, x, 0x1.4309130c061ebp-13);
    p = __ir_mad(p, x, 0x1.5d87fe78b39edp-10);
    p = __ir_mad(p, x, 0x1.3b2ab6fba11e5p-7);
    p = __ir_mad(p, x, 0x1.c6b08d704a0d5p-5);
    p = __ir_mad(p, x, 0x1.ebfbdff82c59cp-3);
    p = __ir_mad(p, x, 0x1.62e42fefa39efp-1);
    return __ir_mad(p, x, 0x1p0);
}

// expm1(x) = x + x^2 * P(x), within 2^-26.1.
float __hd_expm1_poly(float x) {
    float p = 0x1.6b9986p-10f;
    p = __ir_mad(p, x, 0x1.122546p-7f);
    p = __ir_mad(p, x, 0x1.5556f4p-5f);
    p = __ir_mad(p, x, 0x1.5554b4p-3f);
    return __ir_mad(p, x, 0x1.fffffep-2f);
}

// expm1(x) = x + x^2 * P(x), within 2^-61.6.
double __hd_expm1_poly(double x) {
    double p = 0x1.1f35b01df4f48p-29;
    p = __ir_mad(p, x, 0x1.af5d3cf773a96p-26);
    p = __ir_mad(p, x, 0x1.27e4fb2d098d5p-22);
    p = __ir_mad(p, x, 0x1.71ddf91b859f8p-19);
    p = __ir_mad(p, x, 0x1.a01a019cf0c43p-16);
    p = __ir_mad(p, x, 0x1.a01a01afa6951p-13);
    p = __ir_mad(p, x, 0x1.6c16c16c16d8ep-10);
    p = __ir_mad(p, x, 0x1.111111110f6f7p-7);
    p = __ir_mad(p, x, 0x1.5555555555558p-5);
    p = __ir_mad(p, x, 0x1.5555555555559p-3);
    return __ir_mad(p, x, 0x1p-1);
}

// sinh(x) = x + x^3 * P(x^2), within 2^-25.3.
float __hd_sinh_poly(float x) {
    float p = 0x1.ab3f02p-13f;
    p = __ir_mad(p, x, 0x1.10f76ap-7f);
    return __ir_mad(p, x, 0x1.555598p-3f);
}

// sinh(x) = x + x^3 * P(x^2), within 2^-61.8.
double __hd_sinh_poly(double x) {
    double p = 0x1.b5c701ae6b91ap-41;
    p = __ir_mad(p, x, 0x1.6116f89de7c1ep-33);
    p = __ir_mad(p, x, 0x1.ae646feddf992p-26);
    p = __ir_mad(p, x, 0x1.71de3a3b0c20ap-19);
    p = __ir_mad(p, x, 0x1.a01a01a03723cp-13);
    p = __ir_mad(p, x, 0x1.111111111101ep-7);
    return __ir_mad(p, x, 0x1.5555555555556p-3);
}

// log(1 + x) = x + x^2 * P(x), within 2^-25.0.
float __hd_log_poly(float x) {
    float p = 0x1.65fc52p-4f;
    p = __ir_mad(p, x, -0x1.2513b2p-3f);
    p = __ir_mad(p, x, 0x1.318168p-3f);
    p = __ir_mad(p, x, -0x1.535ac6p-3f);
    p = __ir_mad(p, x, 0x1.98d30ap-3f);
    p = __ir_mad(p, x, -0x1.0004acp-2f);
    p = __ir_mad(p, x, 0x1.5556f2p-2f);
    return __ir_mad(p, x, -0x1.fffffap-2f);
}

// 2 * atanh(x) = 2x + x^3 * P(x^2), within 2^-59.5.
double __hd_log_ratio_poly(double x) {
    double p = 0x1.2f136e9c0dc85p-3;
    p = __ir_mad(p, x, 0x1.39a06b7cf5c7bp-3);
    p = __ir_mad(p, x, 0x1.74664b079daa4p-3);
    p = __ir_mad(p, x, 0x1.c71c51d2b6f2bp-3);
    p = __ir_mad(p, x, 0x1.249249422ea5bp-2);
    p = __ir_mad(p, x, 0x1.999999997f9cep-2);
    return __ir_mad(p, x, 0x1.5555555555593p-1);
}

// 2 * atanh(x) / log(2) = c * x + x^3 * P(x^2), within 2^-30.2.
float __hd_pow_log_poly(float x) {
    float p = 0x1.b940c2p-2f;
    p = __ir_mad(p, x, 0x1.274c9ap-1f);
    return __ir_mad(p, x, 0x1.ec70d2p-1f);
}

// 2 * atanh(x) / log(2) = c * (x + x^3 / 3) + x^5 * P(x^2), within 2^-66.3.
double __hd_pow_log_poly(double x) {
    double p = 0x1.85ed556903f78p-3;
    p = __ir_mad(p, x, 0x1.87b05adc00fddp-3);
    p = __ir_mad(p, x, 0x1.c69f8fdd177b7p-3);
    p = __ir_mad(p, x, 0x1.0c9a63ce4831p-2);
    p = __ir_mad(p, x, 0x1.484b1421ab0bap-2);
    p = __ir_mad(p, x, 0x1.a61762a75975ep-2);
    return __ir_mad(p, x, 0x1.2776c50ef9d24p-1);
}

// cbrt(1 + x), within 2^-10.6.
float __hd_cbrt_poly(float x) {
    float p = -0x1.b82958p-4f;
    p = __ir_mad(p, x, 0x1.5ad8a4p-2f);
    return __ir_mad(p, x, 0x1.fff1bp-1f);
}

// cbrt(1 + x), within 2^-22.5.
double __hd_cbrt_poly(double x) {
    double p = -0x1.4e12c9d4d6aabp-6;
    p = __ir_mad(p, x, 0x1.12240f3cf5a03p-5);
    p = __ir_mad(p, x, -0x1.568d2447ca511p-5);
    p = __ir_mad(p, x, 0x1.f85062e7539ebp-5);
    p = __ir_mad(p, x, -0x1.c7024de7e17dcp-4);
    p = __ir_mad(p, x, 0x1.5555f3e2505d3p-2);
    return __ir_mad(p, x, 0x1.fffffbde27c1p-1);
}

// sin(x) = x + x^3 * P(x^2), within 2^-27.2.
float __hd_sin_poly(float x) {
    float p = -0x1.9860c4p-13f;
    p = __ir_mad(p, x, 0x1.110482p-7f);
    return __ir_mad(p, x, -0x1.55553ep-3f);
}

// cos(x) = 1 + x^2 * P(x^2), within 2^-32.0.
float __hd_cos_poly(float x) {
    float p = 0x1.98f9fap-16f;
    p = __ir_mad(p, x, -0x1.6c08b6p-10f);
    p = __ir_mad(p, x, 0x1.555544p-5f);
    return __ir_mad(p, x, -0x1p-1f);
}

// sin(x) = x * P(x^2), within 2^-26.3.
float __hd_sin_wide_poly(float x) {
    float p = 0x1.5b3224p-19f;
    p = __ir_fma(p, x, -0x1.9f41f8p-13f);
    p = __ir_fma(p, x, 0x1.110ddcp-7f);
    p = __ir_fma(p, x, -0x1.555546p-3f);
    return __ir_fma(p, x, 0x1p0f);
}

// sin(x) = x + x^3 * P(x^2), within 2^-57.9.
double __hd_sin_poly(double x) {
    double p = 0x1.5d8ba2a0cb797p-33;
    p = __ir_mad(p, x, -0x1.ae5e4c226adb5p-26);
    p = __ir_mad(p, x, 0x1.71de35558335cp-19);
    p = __ir_mad(p, x, -0x1.a01a019be92b7p-13);
    p = __ir_mad(p, x, 0x1.111111110f72fp-7);
    return __ir_mad(p, x, -0x1.5555555555548p-3);
}

// cos(x) = 1 + x^2 * P(x^2), within 2^-63.9.
double __hd_cos_poly(double x) {
    double p = -0x1.8fa51895a8dbcp-37;
    p = __ir_mad(p, x, 0x1.1ee9d96763bap-29);
    p = __ir_mad(p, x, -0x1.27e4f7eea0769p-22);
    p = __ir_mad(p, x, 0x1.a01a019c8c16fp-16);
    p = __ir_mad(p, x, -0x1.6c16c16c15003p-10);
    p = __ir_mad(p, x, 0x1.555555555554bp-5);
    return __ir_mad(p, x, -0x1p-1);
}

// sin(x) = x * P(x^2), within 2^-61.5.
double __hd_sin_wide_poly(double x) {
    double p = 0x1.88321b0e04959p-49;
    p = __ir_fma(p, x, -0x1.ae43800b3f8e6p-41);
    p = __ir_fma(p, x, 0x1.6123ccf9a3201p-33);
    p = __ir_fma(p, x, -0x1.ae6454d44ba78p-26);
    p = __ir_fma(p, x, 0x1.71de3a52a076fp-19);
    p = __ir_fma(p, x, -0x1.a01a01a014d6bp-13);
    p = __ir_fma(p, x, 0x1.11111111110c8p-7);
    p = __ir_fma(p, x, -0x1.5555555555555p-3);
    return __ir_fma(p, x, 0x1p0);
}

// asin(x) = x + x^3 * P(x^2), within 2^-27.6.
float __hd_asin_poly(float x) {
    float p = 0x1.5958a8p-5f;
    p = __ir_mad(p, x, 0x1.8c41ecp-6f);
    p = __ir_mad(p, x, 0x1.747b7p-5f);
    p = __ir_mad(p, x, 0x1.330206p-4f);
    return __ir_mad(p, x, 0x1.5555c8p-3f);
}

// asin(x) = x + x^3 * P(x^2), within 2^-55.9.
double __hd_asin_poly(double x) {
    double p = 0x1.05688b2199939p-5;
    p = __ir_mad(p, x, -0x1.09c48e0a0fbd6p-6);
    p = __ir_mad(p, x, 0x1.3feb14b97195cp-6);
    p = __ir_mad(p, x, 0x1.abdddbf1ba795p-8);
    p = __ir_mad(p, x, 0x1.8ec13d6e48069p-7);
    p = __ir_mad(p, x, 0x1.c6fe0955135b2p-7);
    p = __ir_mad(p, x, 0x1.1c6bddc8e1d9dp-6);
    p = __ir_mad(p, x, 0x1.6e89f48746902p-6);
    p = __ir_mad(p, x, 0x1.f1c72c35ae1b3p-6);
    p = __ir_mad(p, x, 0x1.6db6db4286221p-5);
    p = __ir_mad(p, x, 0x1.333333336e6a9p-4);
    return __ir_mad(p, x, 0x1.5555555555391p-3);
}

// atan(x) = x + x^3 * P(x^2), within 2^-25.8.
float __hd_atan_poly(float x) {
    float p = 0x1.7eb06ap-9f;
    p = __ir_mad(p, x, -0x1.0c1b72p-6f);
    p = __ir_mad(p, x, 0x1.61f07ep-5f);
    p = __ir_mad(p, x, -0x1.355124p-4f);
    p = __ir_mad(p, x, 0x1.b4dea4p-4f);
    p = __ir_mad(p, x, -0x1.230a9p-3f);
    p = __ir_mad(p, x, 0x1.9978ecp-3f);
    return __ir_mad(p, x, -0x1.5554dcp-2f);
}

// atan(x) = x + x^3 * P(x^2), within 2^-54.6.
double __hd_atan_poly(double x) {
    double p = -0x1.53f49fe86a403p-16;
    p = __ir_mad(p, x, 0x1.d3cc874bf0733p-13);
    p = __ir_mad(p, x, -0x1.3133b39e98d45p-10);
    p = __ir_mad(p, x, 0x1.f979459e38222p-9);
    p = __ir_mad(p, x, -0x1.2cfd0caac5472p-7);
    p = __ir_mad(p, x, 0x1.162fe6773ad6bp-6);
    p = __ir_mad(p, x, -0x1.a72a355770107p-6);
    p = __ir_mad(p, x, 0x1.1717292260492p-5);
    p = __ir_mad(p, x, -0x1.4f45de00c1016p-5);
    p = __ir_mad(p, x, 0x1.7ee4477594766p-5);
    p = __ir_mad(p, x, -0x1.ad32d514add2bp-5);
    p = __ir_mad(p, x, 0x1.e1781ddbf2d5dp-5);
    p = __ir_mad(p, x, -0x1.11089d9f120b7p-4);
    p = __ir_mad(p, x, 0x1.3b12b2fd6e83p-4);
    p = __ir_mad(p, x, -0x1.745d0232de1a8p-4);
    p = __ir_mad(p, x, 0x1.c71c709e34e41p-4);
    p = __ir_mad(p, x, -0x1.2492491fa27fcp-3);
    p = __ir_mad(p, x, 0x1.9999999984126p-3);
    return __ir_mad(p, x, -0x1.555555555544cp-2);
}

// erfc(x) = exp(x * P(x)), within 2^-24.2.
float __hd_erf_poly(float x) {
    float p = -0x1.24f202p-15f;
    p = __ir_mad(p, x, 0x1.6902bap-12f);
    p = __ir_mad(p, x, -0x1.31011ep-10f);
    p = __ir_mad(p, x, -0x1.41d4bap-12f);
    p = __ir_mad(p, x, 0x1.3d810ep-6f);
    p = __ir_mad(p, x, -0x1.a53028p-4f);
    p = __ir_mad(p, x, -0x1.45f26cp-1f);
    return __ir_mad(p, x, -0x1.20dd76p0f);
}

// erfc(x) = exp(-x^2) * P((x - 3) / (x + 3)) / (x + 3), within 2^-23.0.
float __hd_erfc_poly(float x) {
    float p = 0x1.58ff2ep-15f;
    p = __ir_mad(p, x, 0x1.8be436p-9f);
    p = __ir_mad(p, x, -0x1.a0adaep-10f);
    p = __ir_mad(p, x, -0x1.b8317ap-6f);
    p = __ir_mad(p, x, 0x1.e9f464p-4f);
    p = __ir_mad(p, x, -0x1.3de9a2p-2f);
    p = __ir_mad(p, x, 0x1.2e315ap-1f);
    p = __ir_mad(p, x, -0x1.c44c48p-1f);
    return __ir_mad(p, x, 0x1.12f22p0f);
}

// erfc(x) = exp(x * P(x)), within 2^-51.2.
double __hd_erf_poly(double x) {
    double p = 0x1.ca445e6a67529p-44;
    p = __ir_mad(p, x, -0x1.4262051fc791fp-38);
    p = __ir_mad(p, x, 0x1.a39153f5c7477p-34);
    p = __ir_mad(p, x, -0x1.4f6793255dfbep-30);
    p = __ir_mad(p, x, 0x1.70763ec82a434p-27);
    p = __ir_mad(p, x, -0x1.260b0fe89b2f8p-24);
    p = __ir_mad(p, x, 0x1.5db8957d2a687p-22);
    p = __ir_mad(p, x, -0x1.35753b8667a3ap-20);
    p = __ir_mad(p, x, 0x1.84240cebe5564p-19);
    p = __ir_mad(p, x, -0x1.149e8b6cba435p-18);
    p = __ir_mad(p, x, -0x1.315f84e74bf9cp-19);
    p = __ir_mad(p, x, 0x1.e5b9a166b483ap-16);
    p = __ir_mad(p, x, -0x1.0cd0b8481e53cp-14);
    p = __ir_mad(p, x, -0x1.b4c36a5ddad1bp-16);
    p = __ir_mad(p, x, 0x1.356b0355279f1p-11);
    p = __ir_mad(p, x, -0x1.bca7034ccac2ep-10);
    p = __ir_mad(p, x, 0x1.b6b707c8ed2b2p-13);
    p = __ir_mad(p, x, 0x1.39668585692bp-6);
    p = __ir_mad(p, x, -0x1.a4f4e2a1a53bbp-4);
    p = __ir_mad(p, x, -0x1.45f306dc9c757p-1);
    return __ir_mad(p, x, -0x1.20dd750429b6fp0);
}

// erfc(x) = exp(-x^2) * P((x - 3) / (x + 3)) / (x + 3), within 2^-53.2.
double __hd_erfc_poly(double x) {
    double p = -0x1.d0978b4e3a80bp-29;
    p = __ir_mad(p, x, -0x1.f012e7eaef42p-30);
    p = __ir_mad(p, x, 0x1.4bb055845c0b1p-25);
    p = __ir_mad(p, x, 0x1.7bb9bd4eb8295p-25);
    p = __ir_mad(p, x, -0x1.d4eff6fbc8f1dp-23);
    p = __ir_mad(p, x, -0x1.b17067180ca0cp-22);
    p = __ir_mad(p, x, 0x1.0913d2ad4ebf5p-20);
    p = __ir_mad(p, x, 0x1.72a66dfca38b6p-19);
    p = __ir_mad(p, x, -0x1.3e5aedf5a522cp-18);
    p = __ir_mad(p, x, -0x1.251365c678392p-16);
    p = __ir_mad(p, x, 0x1.fdf84d909d5fep-16);
    p = __ir_mad(p, x, 0x1.c324ab1420addp-14);
    p = __ir_mad(p, x, -0x1.2238e925c7da6p-12);
    p = __ir_mad(p, x, -0x1.1f78de2053887p-11);
    p = __ir_mad(p, x, 0x1.8dae39e48c909p-9);
    p = __ir_mad(p, x, -0x1.3dd3e73bb97d3p-10);
    p = __ir_mad(p, x, -0x1.b78993d6524d8p-6);
    p = __ir_mad(p, x, 0x1.e995f11b216aep-4);
    p = __ir_mad(p, x, -0x1.3deb21415dd7dp-2);
    p = __ir_mad(p, x, 0x1.2e326945de225p-1);
    p = __ir_mad(p, x, -0x1.c44c471baa378p-1);
    return __ir_mad(p, x, 0x1.12f21ddd9f5e2p0);
}

// 1 / gamma(1 + x) = 1 + x * P(x), within 2^-56.5.
double __hd_gamma_poly(double x) {
    double p = 0x1.9e862f006d313p-28;
    p = __ir_mad(p, x, 0x1.27223b0700d89p-28);
    p = __ir_mad(p, x, -0x1.bb78c143a6de5p-23);
    p = __ir_mad(p, x, 0x1.306c56d6726cfp-20);
    p = __ir_mad(p, x, -0x1.4f985898f3ecp-20);
    p = __ir_mad(p, x, -0x1.51cfcbed609f6p-16);
    p = __ir_mad(p, x, 0x1.0c8a716d2ada2p-13);
    p = __ir_mad(p, x, -0x1.c364f8607b9ddp-13);
    p = __ir_mad(p, x, -0x1.317112b85686p-10);
    p = __ir_mad(p, x, 0x1.d919c5241103bp-8);
    p = __ir_mad(p, x, -0x1.3b4af284a4217p-7);
    p = __ir_mad(p, x, -0x1.59af103c2f2c9p-5);
    p = __ir_mad(p, x, 0x1.5512320b4405cp-3);
    p = __ir_mad(p, x, -0x1.5815e8fa2716ep-5);
    p = __ir_mad(p, x, -0x1.4fcf4026afa2ep-1);
    return __ir_mad(p, x, 0x1.2788cfc6fb619p-1);
}

// What Stirling's formula lacks of lgamma(x) = P(1 / x^2) / x, within 2^-61.6.
double __hd_stirling_poly(double x) {
    double p = -0x1.ac3d77e8974bfp-10;
    p = __ir_mad(p, x, 0x1.b68cac55a7daep-11);
    p = __ir_mad(p, x, -0x1.380d06bc43e9ep-11);
    p = __ir_mad(p, x, 0x1.a019fa33f0454p-11);
    p = __ir_mad(p, x, -0x1.6c16c16b2d155p-9);
    return __ir_mad(p, x, 0x1.5555555555545p-4);
}
