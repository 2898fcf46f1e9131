// A dot product, from SYCL.
//
//     icpx -fsycl dot_sycl.cpp -o dot_sycl && heddle run -- ./dot_sycl
#include <iostream>
#include <sycl/sycl.hpp>

int main() {
    constexpr int n = 1 << 16;
    sycl::queue queue{sycl::property::queue::in_order()};
    std::cout << queue.get_device().get_info<sycl::info::device::name>() << '\n';

    // The host and the kernels both use shared memory directly.
    float *x = sycl::malloc_shared<float>(n, queue);
    float *y = sycl::malloc_shared<float>(n, queue);
    float *dot = sycl::malloc_shared<float>(1, queue);
    *dot = 0;

    queue.parallel_for(n, [=](sycl::id<1> i) {
        x[i] = i % 4;
        y[i] = 2;
    });
    queue.parallel_for(sycl::range<1>(n), sycl::reduction(dot, sycl::plus<float>()),
                       [=](sycl::id<1> i, auto &sum) { sum += x[i] * y[i]; });
    queue.wait();
    std::cout << "dot = " << *dot << '\n';

    for (float *memory : {x, y, dot}) sycl::free(memory, queue);
}
