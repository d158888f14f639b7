/* Fortran's matmul, through our gemm. libgfortran's has a kernel for each kind of CPU. */

#include "preload.h"

#include <complex.h>
#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

/* gfortran's descriptor, since GCC 8. Strides count elements. */
struct array {
    char *data;
    ptrdiff_t offset;
    struct {
        size_t element_size;
        int version;
        signed char rank, type;
        short attribute;
    };
    ptrdiff_t span;
    struct dimension {
        ptrdiff_t stride, lower, upper;
    } dimensions[];
};

struct matrix {
    char *data;
    int64_t rows, columns, row_stride, column_stride;
};

/* With libgfortran's status for an error at run time. */
#define fail(...) (say(__VA_ARGS__), exit(2))

static int64_t extent(const struct dimension *dimension) {
    return dimension->upper < dimension->lower ? 0 : dimension->upper - dimension->lower + 1;
}

static struct matrix as_matrix(const struct array *array, bool is_vector, bool is_row) {
    const struct dimension *first = array->dimensions, *second = first + 1;
    if (!is_vector) return (struct matrix){array->data, extent(first), extent(second), first->stride, second->stride};
    return is_row ? (struct matrix){array->data, 1, extent(first), 1, first->stride}
                  : (struct matrix){array->data, extent(first), 1, first->stride, 1};
}

static char *allocate(int64_t rows, int64_t columns, size_t size) {
    char *data = reallocarray(NULL, rows * columns ?: 1, size);
    if (!data) fail("out of memory in MATMUL");
    return data;
}

static void copy(struct matrix from, struct matrix to, size_t size) {
    for (int64_t j = 0; j < from.columns; j++)
        for (int64_t i = 0; i < from.rows; i++)
            memcpy(to.data + (i * to.row_stride + j * to.column_stride) * (int64_t)size,
                   from.data + (i * from.row_stride + j * from.column_stride) * (int64_t)size, size);
}

/* The matrix as gemm takes it, which is a dense copy if need be. */
static struct matrix by_columns(struct matrix a, bool is_read, size_t size) {
    if (a.columns == 1) a.column_stride = a.rows;
    if (a.row_stride == 1 && a.column_stride >= a.rows) return a;
    struct matrix dense = {allocate(a.rows, a.columns, size), a.rows, a.columns, 1, a.rows};
    if (is_read) copy(a, dense, size);
    return dense;
}

/* An operand, which may be stored by rows. */
static struct matrix operand(struct matrix a, const char **transposition, size_t size) {
    bool is_by_rows = a.row_stride != 1 && a.column_stride == 1;
    *transposition = is_by_rows ? "T" : "N";
    return by_columns(is_by_rows ? (struct matrix){a.data, a.columns, a.rows, 1, a.row_stride} : a, true, size);
}

typedef void gemm(const char *, const char *, const int64_t *m, const int64_t *n, const int64_t *k, const void *alpha,
                  const void *a, const int64_t *lda, const void *b, const int64_t *ldb, const void *beta, void *c,
                  const int64_t *ldc);

static gemm *find(gemm **cache, const char *name) {
    gemm *found = __atomic_load_n(cache, __ATOMIC_ACQUIRE);
    if (found) return found;
    void *core = dlopen(CORE, RTLD_LAZY);
    if (!core || !(found = (gemm *)dlsym(core, name))) fail("%s", dlerror());
    __atomic_store_n(cache, found, __ATOMIC_RELEASE);
    return found;
}

static void multiply(struct array *result, const struct array *left, const struct array *right, gemm *gemm,
                     const void *one, const void *zero, size_t size) {
    bool is_row = left->rank == 1, is_vector = is_row || right->rank == 1;
    struct matrix a = as_matrix(left, is_row, true), b = as_matrix(right, right->rank == 1, false);
    int64_t m = a.rows, n = b.columns, k = a.columns;
    if (k != b.rows && k > 0 && b.rows > 0)
        fail("MATMUL of %ld columns by %ld rows", (long)k, (long)b.rows);
    if (!result->data) {
        result->data = allocate(m, n, size);
        result->offset = 0;
        result->dimensions[0] = (struct dimension){1, 0, (is_row ? n : m) - 1};
        if (!is_vector) result->dimensions[1] = (struct dimension){m, 0, n - 1};
    }
    struct matrix c = as_matrix(result, is_vector, is_row);
    if (m == 0 || n == 0) return;
    if (c.rows != m || c.columns != n)
        fail("MATMUL of shape %ld by %ld into %ld by %ld", (long)m, (long)n, (long)c.rows, (long)c.columns);
    if (k == 0 || b.rows == 0) return copy((struct matrix){(char *)zero, m, n, 0, 0}, c, size);

    const char *of_a, *of_b;
    struct matrix x = operand(a, &of_a, size), y = operand(b, &of_b, size), z = by_columns(c, false, size);
    gemm(of_a, of_b, &m, &n, &k, one, x.data, &x.column_stride, y.data, &y.column_stride, zero, z.data,
         &z.column_stride);
    if (z.data != c.data) copy(z, c, size), free(z.data);
    if (x.data != a.data) free(x.data);
    if (y.data != b.data) free(y.data);
}

#define MATMUL(kind, type, routine)                                                                               \
    EXPORT void REPLACES(_gfortran_matmul_##kind)(struct array *c, const struct array *a, const struct array *b) { \
        static gemm *cache;                                                                                       \
        multiply(c, a, b, find(&cache, "reproblas_blas_f64_" routine), &(type){1}, &(type){0}, sizeof(type));     \
    }
MATMUL(r4, float, "sgemm")
MATMUL(r8, double, "dgemm")
MATMUL(c4, float complex, "cgemm")
MATMUL(c8, double complex, "zgemm")
