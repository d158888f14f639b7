/* reproBLAS.h: BLAS reductions with the same bits in any order, on any machine.
 *
 * Part of reproblas, with the names and signatures of ReproBLAS 2.1. The letters d, s, z and c
 * stand for double, float, and complex numbers of each. The functions with an r before that letter
 * take a fold (see binned.h), and the others use 3.
 *
 * A vector is X[0], X[incX], ..., X[(N - 1) * incX]. So an increment of 0 repeats an element, and,
 * unlike in BLAS, a negative one walks back from the pointer given. N <= 0 is empty.
 *
 * Order is 'R' (row-major) or 'C' (column-major). Trans is 'N', 'T', or 'C' for the conjugate
 * transpose. Lower case works too. A leading dimension is at least the length of a stored row or
 * column. With beta = 0 the output is not read, and with alpha = 0 the inputs are not.
 *
 * An illegal fold, order, transpose or leading dimension, or a null pointer to an operand that has
 * elements, prints the function and the argument, and aborts.
 */
#ifndef REPROBLAS_H_
#define REPROBLAS_H_

/* Not needed here, but programs written for ReproBLAS may count on it. */
#include <complex.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The sum of the elements. */
double reproBLAS_dsum(int N, const double *X, int incX);
float reproBLAS_ssum(int N, const float *X, int incX);
void reproBLAS_zsum_sub(int N, const void *X, int incX, void *sum);
void reproBLAS_csum_sub(int N, const void *X, int incX, void *sum);
double reproBLAS_rdsum(int fold, int N, const double *X, int incX);
float reproBLAS_rssum(int fold, int N, const float *X, int incX);
void reproBLAS_rzsum_sub(int fold, int N, const void *X, int incX, void *sum);
void reproBLAS_rcsum_sub(int fold, int N, const void *X, int incX, void *sum);

/* The sum of their magnitudes, or of those of their real and imaginary parts. */
double reproBLAS_dasum(int N, const double *X, int incX);
float reproBLAS_sasum(int N, const float *X, int incX);
double reproBLAS_dzasum(int N, const void *X, int incX);
float reproBLAS_scasum(int N, const void *X, int incX);
double reproBLAS_rdasum(int fold, int N, const double *X, int incX);
float reproBLAS_rsasum(int fold, int N, const float *X, int incX);
double reproBLAS_rdzasum(int fold, int N, const void *X, int incX);
float reproBLAS_rscasum(int fold, int N, const void *X, int incX);

/* The Euclidean norm. Nothing overflows or vanishes on the way. */
double reproBLAS_dnrm2(int N, const double *X, int incX);
float reproBLAS_snrm2(int N, const float *X, int incX);
double reproBLAS_dznrm2(int N, const void *X, int incX);
float reproBLAS_scnrm2(int N, const void *X, int incX);
double reproBLAS_rdnrm2(int fold, int N, const double *X, int incX);
float reproBLAS_rsnrm2(int fold, int N, const float *X, int incX);
double reproBLAS_rdznrm2(int fold, int N, const void *X, int incX);
float reproBLAS_rscnrm2(int fold, int N, const void *X, int incX);

/* The sum of X[i] * Y[i]. */
double reproBLAS_ddot(int N, const double *X, int incX, const double *Y, int incY);
float reproBLAS_sdot(int N, const float *X, int incX, const float *Y, int incY);
void reproBLAS_zdotu_sub(int N, const void *X, int incX, const void *Y, int incY, void *dotu);
void reproBLAS_cdotu_sub(int N, const void *X, int incX, const void *Y, int incY, void *dotu);
double reproBLAS_rddot(int fold, int N, const double *X, int incX, const double *Y, int incY);
float reproBLAS_rsdot(int fold, int N, const float *X, int incX, const float *Y, int incY);
void reproBLAS_rzdotu_sub(int fold, int N, const void *X, int incX, const void *Y, int incY,
                          void *dotu);
void reproBLAS_rcdotu_sub(int fold, int N, const void *X, int incX, const void *Y, int incY,
                          void *dotu);

/* The sum of conj(X[i]) * Y[i]. */
void reproBLAS_zdotc_sub(int N, const void *X, int incX, const void *Y, int incY, void *dotc);
void reproBLAS_cdotc_sub(int N, const void *X, int incX, const void *Y, int incY, void *dotc);
void reproBLAS_rzdotc_sub(int fold, int N, const void *X, int incX, const void *Y, int incY,
                          void *dotc);
void reproBLAS_rcdotc_sub(int fold, int N, const void *X, int incX, const void *Y, int incY,
                          void *dotc);

/* Y = op(A) * (alpha * X) + beta * Y, for an M by N matrix A. If A is empty, Y is left alone. */
void reproBLAS_dgemv(char Order, char TransA, int M, int N, double alpha, const double *A, int lda,
                     const double *X, int incX, double beta, double *Y, int incY);
void reproBLAS_sgemv(char Order, char TransA, int M, int N, float alpha, const float *A, int lda,
                     const float *X, int incX, float beta, float *Y, int incY);
void reproBLAS_zgemv(char Order, char TransA, int M, int N, const void *alpha, const void *A,
                     int lda, const void *X, int incX, const void *beta, void *Y, int incY);
void reproBLAS_cgemv(char Order, char TransA, int M, int N, const void *alpha, const void *A,
                     int lda, const void *X, int incX, const void *beta, void *Y, int incY);
void reproBLAS_rdgemv(int fold, char Order, char TransA, int M, int N, double alpha,
                      const double *A, int lda, const double *X, int incX, double beta, double *Y,
                      int incY);
void reproBLAS_rsgemv(int fold, char Order, char TransA, int M, int N, float alpha, const float *A,
                      int lda, const float *X, int incX, float beta, float *Y, int incY);
void reproBLAS_rzgemv(int fold, char Order, char TransA, int M, int N, const void *alpha,
                      const void *A, int lda, const void *X, int incX, const void *beta, void *Y,
                      int incY);
void reproBLAS_rcgemv(int fold, char Order, char TransA, int M, int N, const void *alpha,
                      const void *A, int lda, const void *X, int incX, const void *beta, void *Y,
                      int incY);

/* C = (alpha * op(A)) * op(B) + beta * C, where C is M by N and op(A) is M by K. */
void reproBLAS_dgemm(char Order, char TransA, char TransB, int M, int N, int K, double alpha,
                     const double *A, int lda, const double *B, int ldb, double beta, double *C,
                     int ldc);
void reproBLAS_sgemm(char Order, char TransA, char TransB, int M, int N, int K, float alpha,
                     const float *A, int lda, const float *B, int ldb, float beta, float *C,
                     int ldc);
void reproBLAS_zgemm(char Order, char TransA, char TransB, int M, int N, int K, const void *alpha,
                     const void *A, int lda, const void *B, int ldb, const void *beta, void *C,
                     int ldc);
void reproBLAS_cgemm(char Order, char TransA, char TransB, int M, int N, int K, const void *alpha,
                     const void *A, int lda, const void *B, int ldb, const void *beta, void *C,
                     int ldc);
void reproBLAS_rdgemm(int fold, char Order, char TransA, char TransB, int M, int N, int K,
                      double alpha, const double *A, int lda, const double *B, int ldb, double beta,
                      double *C, int ldc);
void reproBLAS_rsgemm(int fold, char Order, char TransA, char TransB, int M, int N, int K,
                      float alpha, const float *A, int lda, const float *B, int ldb, float beta,
                      float *C, int ldc);
void reproBLAS_rzgemm(int fold, char Order, char TransA, char TransB, int M, int N, int K,
                      const void *alpha, const void *A, int lda, const void *B, int ldb,
                      const void *beta, void *C, int ldc);
void reproBLAS_rcgemm(int fold, char Order, char TransA, char TransB, int M, int N, int K,
                      const void *alpha, const void *A, int lda, const void *B, int ldb,
                      const void *beta, void *C, int ldc);

#ifdef __cplusplus
}
#endif

#endif
