/* Loads the library, uses its threads and closes it, many times. Usage: plugin LIBRARY */

#include <cblas.h>
#include <dlfcn.h>
#include <unistd.h>

enum { N = 200 };
static double a[N * N], c[N * N];

int main(int argc, char **argv) {
    for (int i = 0; i < N * N; i++) a[i] = 1;
    for (int round = 1; round < 50; round++) {
        void *library = dlopen(argv[argc - 1], RTLD_NOW | RTLD_LOCAL);
        if (!library) return 1;
        __typeof__(cblas_dgemm) *dgemm = dlsym(library, "cblas_dgemm");
        dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, N, N, N, 1, a, N, a, N, 1, c, N);
        if (c[0] != round * N || c[N * N - 1] != round * N || dlerror() || dlclose(library) != 0) return 2;
        /* The workers are still polling, in code that must not have been unmapped. */
        usleep(500);
    }
    return 0;
}
