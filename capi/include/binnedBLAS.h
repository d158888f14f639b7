/* binnedBLAS.h: BLAS reductions that add their terms to accumulators, and round nothing off.
 *
 * Part of reproblas, with the names and signatures of ReproBLAS 2.1. binned.h explains the names
 * and the accumulators, and reproBLAS.h the vectors and matrices. The accumulators given need not
 * be renormalised.
 */
#ifndef BINNEDBLAS_H_
#define BINNEDBLAS_H_

#include "binned.h"
#include "reproBLAS.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Y += the elements of X. */
void binnedBLAS_dbdsum(int fold, int N, const double *X, int incX, double_binned *Y);
void binnedBLAS_sbssum(int fold, int N, const float *X, int incX, float_binned *Y);
void binnedBLAS_zbzsum(int fold, int N, const void *X, int incX, double_complex_binned *Y);
void binnedBLAS_cbcsum(int fold, int N, const void *X, int incX, float_complex_binned *Y);
void binnedBLAS_dmdsum(int fold, int N, const double *X, int incX, double *priY, int incpriY,
                       double *carY, int inccarY);
void binnedBLAS_smssum(int fold, int N, const float *X, int incX, float *priY, int incpriY,
                       float *carY, int inccarY);
void binnedBLAS_zmzsum(int fold, int N, const void *X, int incX, double *priY, int incpriY,
                       double *carY, int inccarY);
void binnedBLAS_cmcsum(int fold, int N, const void *X, int incX, float *priY, int incpriY,
                       float *carY, int inccarY);

/* Y += the magnitudes of the elements of X, or those of their real and imaginary parts. */
void binnedBLAS_dbdasum(int fold, int N, const double *X, int incX, double_binned *Y);
void binnedBLAS_sbsasum(int fold, int N, const float *X, int incX, float_binned *Y);
void binnedBLAS_dbzasum(int fold, int N, const void *X, int incX, double_binned *Y);
void binnedBLAS_sbcasum(int fold, int N, const void *X, int incX, float_binned *Y);
void binnedBLAS_dmdasum(int fold, int N, const double *X, int incX, double *priY, int incpriY,
                        double *carY, int inccarY);
void binnedBLAS_smsasum(int fold, int N, const float *X, int incX, float *priY, int incpriY,
                        float *carY, int inccarY);
void binnedBLAS_dmzasum(int fold, int N, const void *X, int incX, double *priY, int incpriY,
                        double *carY, int inccarY);
void binnedBLAS_smcasum(int fold, int N, const void *X, int incX, float *priY, int incpriY,
                        float *carY, int inccarY);

/* Y += the scaled squares of X. Returns the new scale of Y. Begin with an empty Y and scale 0. */
double binnedBLAS_dbdssq(int fold, int N, const double *X, int incX, double scaleY,
                         double_binned *Y);
float binnedBLAS_sbsssq(int fold, int N, const float *X, int incX, float scaleY, float_binned *Y);
double binnedBLAS_dbzssq(int fold, int N, const void *X, int incX, double scaleY, double_binned *Y);
float binnedBLAS_sbcssq(int fold, int N, const void *X, int incX, float scaleY, float_binned *Y);
double binnedBLAS_dmdssq(int fold, int N, const double *X, int incX, double scaleY, double *priY,
                         int incpriY, double *carY, int inccarY);
float binnedBLAS_smsssq(int fold, int N, const float *X, int incX, float scaleY, float *priY,
                        int incpriY, float *carY, int inccarY);
double binnedBLAS_dmzssq(int fold, int N, const void *X, int incX, double scaleY, double *priY,
                         int incpriY, double *carY, int inccarY);
float binnedBLAS_smcssq(int fold, int N, const void *X, int incX, float scaleY, float *priY,
                        int incpriY, float *carY, int inccarY);

/* Z += the products X[i] * Y[i]. */
void binnedBLAS_dbddot(int fold, int N, const double *X, int incX, const double *Y, int incY,
                       double_binned *Z);
void binnedBLAS_sbsdot(int fold, int N, const float *X, int incX, const float *Y, int incY,
                       float_binned *Z);
void binnedBLAS_zbzdotu(int fold, int N, const void *X, int incX, const void *Y, int incY,
                        double_complex_binned *Z);
void binnedBLAS_cbcdotu(int fold, int N, const void *X, int incX, const void *Y, int incY,
                        float_complex_binned *Z);
void binnedBLAS_dmddot(int fold, int N, const double *X, int incX, const double *Y, int incY,
                       double *priZ, int incpriZ, double *carZ, int inccarZ);
void binnedBLAS_smsdot(int fold, int N, const float *X, int incX, const float *Y, int incY,
                       float *priZ, int incpriZ, float *carZ, int inccarZ);
void binnedBLAS_zmzdotu(int fold, int N, const void *X, int incX, const void *Y, int incY,
                        double *priZ, int incpriZ, double *carZ, int inccarZ);
void binnedBLAS_cmcdotu(int fold, int N, const void *X, int incX, const void *Y, int incY,
                        float *priZ, int incpriZ, float *carZ, int inccarZ);

/* Z += the products conj(X[i]) * Y[i]. */
void binnedBLAS_zbzdotc(int fold, int N, const void *X, int incX, const void *Y, int incY,
                        double_complex_binned *Z);
void binnedBLAS_cbcdotc(int fold, int N, const void *X, int incX, const void *Y, int incY,
                        float_complex_binned *Z);
void binnedBLAS_zmzdotc(int fold, int N, const void *X, int incX, const void *Y, int incY,
                        double *priZ, int incpriZ, double *carZ, int inccarZ);
void binnedBLAS_cmcdotc(int fold, int N, const void *X, int incX, const void *Y, int incY,
                        float *priZ, int incpriZ, float *carZ, int inccarZ);

/* Y += op(A) * (alpha * X), for an M by N matrix A. incY counts accumulators. */
void binnedBLAS_dbdgemv(int fold, char Order, char TransA, int M, int N, double alpha,
                        const double *A, int lda, const double *X, int incX, double_binned *Y,
                        int incY);
void binnedBLAS_sbsgemv(int fold, char Order, char TransA, int M, int N, float alpha,
                        const float *A, int lda, const float *X, int incX, float_binned *Y,
                        int incY);
void binnedBLAS_zbzgemv(int fold, char Order, char TransA, int M, int N, const void *alpha,
                        const void *A, int lda, const void *X, int incX, double_complex_binned *Y,
                        int incY);
void binnedBLAS_cbcgemv(int fold, char Order, char TransA, int M, int N, const void *alpha,
                        const void *A, int lda, const void *X, int incX, float_complex_binned *Y,
                        int incY);

/* C += (alpha * op(A)) * op(B), for an M by N matrix C. ldc counts accumulators. */
void binnedBLAS_dbdgemm(int fold, char Order, char TransA, char TransB, int M, int N, int K,
                        double alpha, const double *A, int lda, const double *B, int ldb,
                        double_binned *C, int ldc);
void binnedBLAS_sbsgemm(int fold, char Order, char TransA, char TransB, int M, int N, int K,
                        float alpha, const float *A, int lda, const float *B, int ldb,
                        float_binned *C, int ldc);
void binnedBLAS_zbzgemm(int fold, char Order, char TransA, char TransB, int M, int N, int K,
                        const void *alpha, const void *A, int lda, const void *B, int ldb,
                        double_complex_binned *C, int ldc);
void binnedBLAS_cbcgemm(int fold, char Order, char TransA, char TransB, int M, int N, int K,
                        const void *alpha, const void *A, int lda, const void *B, int ldb,
                        float_complex_binned *C, int ldc);

/* The largest magnitude in X, of each part by itself if complex. NaN if there is a NaN. */
double binnedBLAS_damax(int N, const double *X, int incX);
float binnedBLAS_samax(int N, const float *X, int incX);
void binnedBLAS_zamax_sub(int N, const void *X, int incX, void *amax);
void binnedBLAS_camax_sub(int N, const void *X, int incX, void *amax);

/* The same over the real products that a dot of X and Y adds to each part. */
double binnedBLAS_damaxm(int N, const double *X, int incX, const double *Y, int incY);
float binnedBLAS_samaxm(int N, const float *X, int incX, const float *Y, int incY);
void binnedBLAS_zamaxm_sub(int N, const void *X, int incX, const void *Y, int incY, void *amaxm);
void binnedBLAS_camaxm_sub(int N, const void *X, int incX, const void *Y, int incY, void *amaxm);

#ifdef __cplusplus
}
#endif

#endif
