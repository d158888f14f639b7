/* The installed library as a guest in other programs. Usage: guest SCENARIO
 *
 * Each scenario makes the same calls, and must get the bits that one thread got. */

#define _GNU_SOURCE
#include <cblas.h>
#include <complex.h>
#include <dirent.h>
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

enum { N = 400 };
typedef struct {
    double c[N * N], y[N];
} Results;

static double a[N * N], b[N * N];
static Results expected, found[9];

static void compute(Results *results) {
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, N, N, N, 0.3, a, N, b, N, 0, results->c, N);
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasUnit, N, N, 1, a, N, results->c, N);
    cblas_dsymv(CblasColMajor, CblasLower, N, 1, results->c, N, b, 1, 0, results->y, 1);
}

static void *check(void *results) {
    memset(results, 0xff, sizeof expected);
    compute(results);
    CHECK(memcmp(results, &expected, sizeof expected) == 0);
    return NULL;
}

static int threads_in_process(void) {
    DIR *tasks = opendir("/proc/self/task");
    int count = -2;
    while (readdir(tasks)) count++;
    closedir(tasks);
    return count;
}

static atomic_int is_over;

static void *keep_checking(void *results) {
    do check(results);
    while (!is_over);
    return NULL;
}

/* Forks while the workers are asleep, polling, and in another thread's call. */
static void forks(void) {
    pthread_t busy;
    for (int round = 0; round < 12; round++) {
        check(&found[0]);
        if (round == 0) usleep(20000);
        if (round == 2) CHECK(pthread_create(&busy, NULL, keep_checking, &found[1]) == 0);
        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            check(&found[0]);
            _exit(threads_in_process() == 3 ? 0 : 2);
        }
        int status;
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    is_over = 1;
    pthread_join(busy, NULL);
}

/* They have small stacks. */
static void callers(void) {
    pthread_t threads[8];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, 128 << 10) == 0);
    for (int i = 0; i < 8; i++) CHECK(pthread_create(&threads[i], &attributes, keep_checking, &found[i]) == 0);
    for (int round = 0; round < 4; round++) check(&found[8]);
    is_over = 1;
    for (int i = 0; i < 8; i++) pthread_join(threads[i], NULL);
}

static void openmp(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
    check(&found[0]);
    CHECK(threads_in_process() == 2);
    check(&found[0]);
    CHECK(threads_in_process() == 4);
}

static void small(void) {
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, 64, 64, 64, 1, a, N, b, N, 0, found[0].c, N);
    cblas_dgemv(CblasColMajor, CblasTrans, 200, 200, 1, a, N, b, 1, 0, found[0].y, 1);
    cblas_daxpy(10000, 2, a, 1, found[0].c, 1);
    CHECK(cblas_ddot(N * N, a, 1, a, 1) > 0 && threads_in_process() == 1);
    check(&found[0]);
    CHECK(threads_in_process() == 3);

    /* A signal that this thread blocks stays pending. In a worker it would end the process. */
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    kill(getpid(), SIGUSR1);
    usleep(20000);
    CHECK(sigwaitinfo(&set, NULL) == SIGUSR1);
}

/* The workers start under another rounding mode. */
static void rounding(void) {
    fesetround(FE_UPWARD);
    for (int round = 0; round < 4; round++) check(&found[0]);
    CHECK(fegetround() == FE_UPWARD);
}

/* There is no room for a thread's stack, and then there is again. */
static void no_threads(void) {
    struct rlimit before;
    getrlimit(RLIMIT_AS, &before);
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){1 << 20, before.rlim_max}) == 0);
    check(&found[0]);
    setrlimit(RLIMIT_AS, &before);
    CHECK(threads_in_process() == 1);
    check(&found[0]);
    CHECK(threads_in_process() == 3);
}

static atomic_int is_exhausted, denials;

/* It takes the place of glibc's, for the library too. */
void *malloc(size_t size) {
    extern void *__libc_malloc(size_t);
    denials += is_exhausted;
    return is_exhausted ? NULL : __libc_malloc(size);
}

/* These are ties, whose terms are far apart: what the exact family needs most memory for. */
static void check_ties(int n) {
    static double x[1 << 21], ones[1 << 21];
    static float narrow[1 << 21];
    for (int i = 0; i < 2 * n; i++) ones[i] = 1;
    narrow[0] = 1, narrow[2] = 0x1p-24f, narrow[4] = 0x1p-149f;
    x[0] = 1, x[2] = 0x1p-53, x[4] = 0x1p-1074;
    double complex z;
    cblas_zdotc_sub(n, x, 1, ones, 1, &z);
    CHECK(creal(z) == 1 + 0x1p-52 && cblas_ddot(n, x, 2, ones, -1) == creal(z) && cblas_dzasum(n, x, 1) == creal(z));
    CHECK(cblas_sasum(n, narrow, 2) == 1 + 0x1p-23f && cblas_sdsdot(n, 0, narrow, 2, narrow, 0) == 1 + 0x1p-23f);
    x[1] = 0x1p-26;
    CHECK(cblas_dnrm2(n, x, 1) == 1 + 0x1p-52 && cblas_dsdot(n, narrow, 1, narrow, 0) == 1 + 0x1p-24);
    x[1] = 0;
}

static void no_memory(void) {
    is_exhausted = 1;
    check_ties(5);
    check_ties(5000);
    CHECK(denials == 0);
    check_ties(1 << 20);
    check(&found[0]);
    is_exhausted = 0;
}

/* The exact family's frames are deepest for long complex sums that it shares among threads. */
static void *reduce_awkward_data(void *unused) {
    enum { LONG = 1 << 20 };
    static double x[2 * LONG];
    for (int i = 0; i < 2 * LONG; i++) x[i] = ldexp(drand48() - 0.5, i % 801 - 400);
    for (int n = 100; n <= LONG; n *= 100) {
        double complex z;
        cblas_zdotc_sub(n, x, 1, x, 1, &z);
        CHECK(cimag(z) == 0 && creal(z) == cblas_ddot(2 * n, x, 1, x, 1));
        CHECK(cblas_dznrm2(n, x, 1) == cblas_dnrm2(2 * n, x, 1));
        check_ties(n);
    }
    return unused;
}

/* The stack is what the manual asks for. */
static void stack(void) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, 256 << 10) == 0);
    CHECK(pthread_create(&thread, &attributes, reduce_awkward_data, NULL) == 0);
    pthread_join(thread, NULL);
}

/* What gfortran's ABI returns by value, and the other spellings. */
static void names(void) {
    extern double complex zdotc_(CBLAS_INT *, void *, CBLAS_INT *, void *, CBLAS_INT *);
    extern float complex cdotu_64_(int64_t *, void *, int64_t *, void *, int64_t *);
    extern void idamaxsub_(CBLAS_INT *, void *, CBLAS_INT *, CBLAS_INT *);
    extern double cblas_dasum64_(int64_t, void *, int64_t), cblas_dasum_64(int64_t, void *, int64_t);
    double complex z[2] = {1 + 2 * I, 3 - 5 * I};
    float complex c = 1 + 2 * I;
    CBLAS_INT one = 1, four = 4, index = -1;
    int64_t wide = 1;
    CHECK(zdotc_(&one, z, &one, z + 1, &one) == -7 - 11 * I && cdotu_64_(&wide, &c, &wide, &c, &wide) == -3 + 4 * I);
    idamaxsub_(&four, z, &one, &index);
    CHECK(index == 4 && cblas_dasum64_(4, z, 1) == 11 && cblas_dasum_64(1, z, 1LL << 32) == 1);
}

#ifdef OWN_HANDLER
/* Like R's, it doesn't return. */
static jmp_buf escape;

void xerbla_(const char *name, const CBLAS_INT *number, size_t length) {
    printf("%.*s|%d\n", (int)length, name, (int)*number);
    longjmp(escape, 1);
}
#endif

static void refusals(void) {
    extern void dger_(CBLAS_INT *, CBLAS_INT *, double *, double *, CBLAS_INT *, double *, CBLAS_INT *, double *, CBLAS_INT *);
    static CBLAS_INT one = 1, zero = 0;
    static int round;
#ifdef OWN_HANDLER
    setjmp(escape);
#endif
    while (round < 3) switch (round++) {
        case 0: dger_(&one, &one, a, a, &one, a, &zero, b, &one); break;
        case 1: cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, 2, 2, 2, 1, a, 1, a, 2, 0, b, 2); break;
        case 2: cblas_dtrsv(CblasColMajor, CblasUpper, CblasNoTrans, (CBLAS_DIAG)0, 2, a, 2, b, 1); break;
        }
    check(&found[0]);
}

static void count(void) {
    reproblas_blas_set_num_threads(0);
    check(&found[0]);
    CHECK(threads_in_process() == reproblas_blas_get_num_threads());
    printf("%d\n", threads_in_process());
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    for (int i = 0; i < N * N; i++) a[i] = (drand48() - 0.5) / 8, b[i] = drand48();
    reproblas_blas_set_num_threads(1);
    compute(&expected);
    reproblas_blas_set_num_threads(3);

#define SCENARIO(name) if (strcmp(argv[1], #name) == 0) return name(), 0
    SCENARIO(forks);
    SCENARIO(callers);
    SCENARIO(openmp);
    SCENARIO(small);
    SCENARIO(rounding);
    SCENARIO(no_threads);
    SCENARIO(no_memory);
    SCENARIO(stack);
    SCENARIO(names);
    SCENARIO(refusals);
    SCENARIO(count);
    return 2;
}
