/* binned.h: accumulators whose state depends on their terms alone, never on the order.
 *
 * Part of reproblas, with the names and signatures of ReproBLAS 2.1 (Ahrens, Nguyen and Demmel).
 *
 * A name spells out the types involved, the destination first:
 *   d, s, z, c   a double, a float, and a complex number of each, which is passed by address
 *   db, sb, ...  a packed accumulator: `fold` primaries, then `fold` carries
 *   dm, sm, ...  a strided accumulator: the primaries and the carries as two vectors, whose
 *                increments count elements (pairs of words, if complex)
 *
 * The fold is from 2 to binned_DBMAXFOLD or binned_SBMAXFOLD; 3 is usual. An illegal fold or a
 * null pointer prints the function and the argument, and aborts. Every function is thread-safe,
 * and gives the same bits under flush-to-zero and under any rounding mode.
 */
#ifndef BINNED_H_
#define BINNED_H_

#include <float.h>
#include <stddef.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An accumulator is an array of these words. All zeros is the one with no terms. */
typedef double double_binned;
typedef double double_complex_binned;
typedef float float_binned;
typedef float float_complex_binned;

/* The bits in a bin. */
#define DBWIDTH 40
#define SBWIDTH 13

/* The last bin, and the largest fold. */
#define binned_DBMAXINDEX 51
#define binned_SBMAXINDEX 20
#define binned_DBMAXFOLD 52
#define binned_SBMAXFOLD 21

/* How many deposits an accumulator takes between renormalisations. */
#define binned_DBENDURANCE 2048
#define binned_SBENDURANCE 512

/* How many terms it holds for certain. */
#define binned_DBCAPACITY (binned_DBENDURANCE * 4503599627370495.0)
#define binned_SBCAPACITY (binned_SBENDURANCE * 8388607.0)

/* A primary in bin 0 is stored times the compression, so that it stays finite. */
#define binned_DMEXPANSION 16384.0
#define binned_SMEXPANSION 4096.0
#define binned_DMCOMPRESSION (1.0 / binned_DMEXPANSION)
#define binned_SMCOMPRESSION (1.0 / binned_SMEXPANSION)

/* ---- Storage ---- */

/* The bytes in an accumulator. binned_sbsbze is ReproBLAS's spelling of binned_sbsize. */
size_t binned_dbsize(int fold);
size_t binned_sbsize(int fold);
size_t binned_zbsize(int fold);
size_t binned_cbsize(int fold);
size_t binned_sbsbze(int fold);

/* The words in an accumulator. */
int binned_dbnum(int fold);
int binned_sbnum(int fold);
int binned_zbnum(int fold);
int binned_cbnum(int fold);

/* An uninitialised accumulator from malloc, or NULL. Release it with free. */
double_binned *binned_dballoc(int fold);
float_binned *binned_sballoc(int fold);
double_complex_binned *binned_zballoc(int fold);
float_complex_binned *binned_cballoc(int fold);

/* Empties X. */
void binned_dbsetzero(int fold, double_binned *X);
void binned_sbsetzero(int fold, float_binned *X);
void binned_zbsetzero(int fold, double_complex_binned *X);
void binned_cbsetzero(int fold, float_complex_binned *X);
void binned_dmsetzero(int fold, double *priX, int incpriX, double *carX, int inccarX);
void binned_smsetzero(int fold, float *priX, int incpriX, float *carX, int inccarX);
void binned_zmsetzero(int fold, double *priX, int incpriX, double *carX, int inccarX);
void binned_cmsetzero(int fold, float *priX, int incpriX, float *carX, int inccarX);

/* Y = X. */
void binned_dbdbset(int fold, const double_binned *X, double_binned *Y);
void binned_sbsbset(int fold, const float_binned *X, float_binned *Y);
void binned_zbzbset(int fold, const double_complex_binned *X, double_complex_binned *Y);
void binned_cbcbset(int fold, const float_complex_binned *X, float_complex_binned *Y);
void binned_dmdmset(int fold, const double *priX, int incpriX, const double *carX, int inccarX,
                    double *priY, int incpriY, double *carY, int inccarY);
void binned_smsmset(int fold, const float *priX, int incpriX, const float *carX, int inccarX,
                    float *priY, int incpriY, float *carY, int inccarY);
void binned_zmzmset(int fold, const double *priX, int incpriX, const double *carX, int inccarX,
                    double *priY, int incpriY, double *carY, int inccarY);
void binned_cmcmset(int fold, const float *priX, int incpriX, const float *carX, int inccarX,
                    float *priY, int incpriY, float *carY, int inccarY);

/* Y = X for a real X: the imaginary part of Y is emptied. */
void binned_zbdbset(int fold, const double_binned *X, double_complex_binned *Y);
void binned_cbsbset(int fold, const float_binned *X, float_complex_binned *Y);
void binned_zmdmset(int fold, const double *priX, int incpriX, const double *carX, int inccarX,
                    double *priY, int incpriY, double *carY, int inccarY);
void binned_cmsmset(int fold, const float *priX, int incpriX, const float *carX, int inccarX,
                    float *priY, int incpriY, float *carY, int inccarY);

/* ---- Numbers in and out ---- */

/* Makes Y the accumulator of the one term X. */
void binned_dbdconv(int fold, double X, double_binned *Y);
void binned_sbsconv(int fold, float X, float_binned *Y);
void binned_zbzconv(int fold, const void *X, double_complex_binned *Y);
void binned_cbcconv(int fold, const void *X, float_complex_binned *Y);
void binned_dmdconv(int fold, double X, double *priY, int incpriY, double *carY, int inccarY);
void binned_smsconv(int fold, float X, float *priY, int incpriY, float *carY, int inccarY);
void binned_zmzconv(int fold, const void *X, double *priY, int incpriY, double *carY, int inccarY);
void binned_cmcconv(int fold, const void *X, float *priY, int incpriY, float *carY, int inccarY);

/* Y += X. */
void binned_dbdadd(int fold, double X, double_binned *Y);
void binned_sbsadd(int fold, float X, float_binned *Y);
void binned_zbzadd(int fold, const void *X, double_complex_binned *Y);
void binned_cbcadd(int fold, const void *X, float_complex_binned *Y);
void binned_dmdadd(int fold, double X, double *priY, int incpriY, double *carY, int inccarY);
void binned_smsadd(int fold, float X, float *priY, int incpriY, float *carY, int inccarY);
void binned_zmzadd(int fold, const void *X, double *priY, int incpriY, double *carY, int inccarY);
void binned_cmcadd(int fold, const void *X, float *priY, int incpriY, float *carY, int inccarY);

/* The value of X. Renormalise after deposits, or its last bit may depend on their history. */
double binned_ddbconv(int fold, const double_binned *X);
float binned_ssbconv(int fold, const float_binned *X);
void binned_zzbconv_sub(int fold, const double_complex_binned *X, void *conv);
void binned_ccbconv_sub(int fold, const float_complex_binned *X, void *conv);
double binned_ddmconv(int fold, const double *priX, int incpriX, const double *carX, int inccarX);
float binned_ssmconv(int fold, const float *priX, int incpriX, const float *carX, int inccarX);
void binned_zzmconv_sub(int fold, const double *priX, int incpriX, const double *carX, int inccarX,
                        void *conv);
void binned_ccmconv_sub(int fold, const float *priX, int incpriX, const float *carX, int inccarX,
                        void *conv);

/* A bound on the error of S, the value of N terms of magnitude up to X. */
double binned_dbbound(int fold, int N, double X, double S);
float binned_sbbound(int fold, int N, float X, float S);

/* Prints each level to stdout: its binade, its primary less the offset, its carry and its total.
 * Here alone the increments count words, so those of a packed complex accumulator are 2. */
void binned_dbprint(int fold, const double_binned *X);
void binned_sbprint(int fold, const float_binned *X);
void binned_zbprint(int fold, const double_complex_binned *X);
void binned_cbprint(int fold, const float_complex_binned *X);
void binned_dmprint(int fold, const double *priX, int incpriX, const double *carX, int inccarX);
void binned_smprint(int fold, const float *priX, int incpriX, const float *carX, int inccarX);
void binned_zmprint(int fold, const double *priX, int incpriX, const double *carX, int inccarX);
void binned_cmprint(int fold, const float *priX, int incpriX, const float *carX, int inccarX);

/* ---- Accumulators with accumulators ---- */

/* Y += X. They may be the same. */
void binned_dbdbadd(int fold, const double_binned *X, double_binned *Y);
void binned_sbsbadd(int fold, const float_binned *X, float_binned *Y);
void binned_zbzbadd(int fold, const double_complex_binned *X, double_complex_binned *Y);
void binned_cbcbadd(int fold, const float_complex_binned *X, float_complex_binned *Y);
void binned_dmdmadd(int fold, const double *priX, int incpriX, const double *carX, int inccarX,
                    double *priY, int incpriY, double *carY, int inccarY);
void binned_smsmadd(int fold, const float *priX, int incpriX, const float *carX, int inccarX,
                    float *priY, int incpriY, float *carY, int inccarY);
void binned_zmzmadd(int fold, const double *priX, int incpriX, const double *carX, int inccarX,
                    double *priY, int incpriY, double *carY, int inccarY);
void binned_cmcmadd(int fold, const float *priX, int incpriX, const float *carX, int inccarX,
                    float *priY, int incpriY, float *carY, int inccarY);

/* Y[i] += X[i] for N pairs, in order. The increments count accumulators. */
void binned_dbdbaddv(int fold, int N, const double_binned *X, int incX, double_binned *Y, int incY);
void binned_sbsbaddv(int fold, int N, const float_binned *X, int incX, float_binned *Y, int incY);
void binned_zbzbaddv(int fold, int N, const double_complex_binned *X, int incX,
                     double_complex_binned *Y, int incY);
void binned_cbcbaddv(int fold, int N, const float_complex_binned *X, int incX,
                     float_complex_binned *Y, int incY);

/* X = -X. */
void binned_dbnegate(int fold, double_binned *X);
void binned_sbnegate(int fold, float_binned *X);
void binned_zbnegate(int fold, double_complex_binned *X);
void binned_cbnegate(int fold, float_complex_binned *X);
void binned_dmnegate(int fold, double *priX, int incpriX, double *carX, int inccarX);
void binned_smnegate(int fold, float *priX, int incpriX, float *carX, int inccarX);
void binned_zmnegate(int fold, double *priX, int incpriX, double *carX, int inccarX);
void binned_cmnegate(int fold, float *priX, int incpriX, float *carX, int inccarX);

/* ---- The three steps of an add ----
 * Update once for the largest magnitude, deposit no more terms than the endurance, renormalise. */

/* Prepares Y for terms of magnitude up to |X|. A complex X gives the limit of each part. */
void binned_dbdupdate(int fold, double X, double_binned *Y);
void binned_sbsupdate(int fold, float X, float_binned *Y);
void binned_zbzupdate(int fold, const void *X, double_complex_binned *Y);
void binned_cbcupdate(int fold, const void *X, float_complex_binned *Y);
void binned_dmdupdate(int fold, double X, double *priY, int incpriY, double *carY, int inccarY);
void binned_smsupdate(int fold, float X, float *priY, int incpriY, float *carY, int inccarY);
void binned_zmzupdate(int fold, const void *X, double *priY, int incpriY, double *carY,
                      int inccarY);
void binned_cmcupdate(int fold, const void *X, float *priY, int incpriY, float *carY, int inccarY);

/* The same, with one limit for both parts. */
void binned_zbdupdate(int fold, double X, double_complex_binned *Y);
void binned_cbsupdate(int fold, float X, float_complex_binned *Y);
void binned_zmdupdate(int fold, double X, double *priY, int incpriY, double *carY, int inccarY);
void binned_cmsupdate(int fold, float X, float *priY, int incpriY, float *carY, int inccarY);

/* Adds X to the primaries of a Y that has been prepared for it. */
void binned_dbddeposit(int fold, double X, double_binned *Y);
void binned_sbsdeposit(int fold, float X, float_binned *Y);
void binned_zbzdeposit(int fold, const void *X, double_complex_binned *Y);
void binned_cbcdeposit(int fold, const void *X, float_complex_binned *Y);
void binned_dmddeposit(int fold, double X, double *priY, int incpriY);
void binned_smsdeposit(int fold, float X, float *priY, int incpriY);
void binned_zmzdeposit(int fold, const void *X, double *priY, int incpriY);
void binned_cmcdeposit(int fold, const void *X, float *priY, int incpriY);

/* Moves whole carries out of the primaries, which restores the endurance. */
void binned_dbrenorm(int fold, double_binned *X);
void binned_sbrenorm(int fold, float_binned *X);
void binned_zbrenorm(int fold, double_complex_binned *X);
void binned_cbrenorm(int fold, float_complex_binned *X);
void binned_dmrenorm(int fold, double *priX, int incpriX, double *carX, int inccarX);
void binned_smrenorm(int fold, float *priX, int incpriX, float *carX, int inccarX);
void binned_zmrenorm(int fold, double *priX, int incpriX, double *carX, int inccarX);
void binned_cmrenorm(int fold, float *priX, int incpriX, float *carX, int inccarX);

/* ---- Sums of squares ----
 * The accumulator holds the squares of x / scale, and the norm is scale * sqrt(value). A scale is 0
 * or a result of these two functions; any other, given with terms, is refused. */

/* The scale for elements of magnitude up to |X|. */
double binned_dscale(double X);
float binned_sscale(float X);

/* Moves Y from the scale scaleY to the scale X, which must not be lower. */
void binned_dmdrescale(int fold, double X, double scaleY, double *priY, int incpriY, double *carY,
                       int inccarY);
void binned_smsrescale(int fold, float X, float scaleY, float *priY, int incpriY, float *carY,
                       int inccarY);
void binned_zmdrescale(int fold, double X, double scaleY, double *priY, int incpriY, double *carY,
                       int inccarY);
void binned_cmsrescale(int fold, float X, float scaleY, float *priY, int incpriY, float *carY,
                       int inccarY);

/* Y += X, each with its scale. Returns the new scale of Y. */
double binned_dbdbaddsq(int fold, double scaleX, const double_binned *X, double scaleY,
                        double_binned *Y);
float binned_sbsbaddsq(int fold, float scaleX, const float_binned *X, float scaleY,
                       float_binned *Y);
double binned_dmdmaddsq(int fold, double scaleX, const double *priX, int incpriX,
                        const double *carX, int inccarX, double scaleY, double *priY, int incpriY,
                        double *carY, int inccarY);
float binned_smsmaddsq(int fold, float scaleX, const float *priX, int incpriX, const float *carX,
                       int inccarX, float scaleY, float *priY, int incpriY, float *carY,
                       int inccarY);

/* ---- Bins ---- */

/* The primaries of an accumulator that has the index X and holds nothing. */
const double *binned_dmbins(int X);
const float *binned_smbins(int X);

/* The index of an accumulator whose largest term is X. Larger terms have lower indices. */
int binned_dindex(double X);
int binned_sindex(float X);

/* The index of an accumulator, and whether it is 0. */
int binned_dmindex(const double *priX);
int binned_smindex(const float *priX);
int binned_dmindex0(const double *priX);
int binned_smindex0(const float *priX);

/* Whether the last level lies near the subnormals. */
int binned_dmdenorm(int fold, const double *priX);
int binned_smdenorm(int fold, const float *priX);
int binned_zmdenorm(int fold, const double *priX);
int binned_cmdenorm(int fold, const float *priX);

/* The unit in the first place: the largest power of two not above |X|, and 0 for a subnormal. */
double binned_ufp(double X);
float binned_ufpf(float X);

#ifdef __cplusplus
}
#endif

#endif
