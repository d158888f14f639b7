/* The little of libgfortran that LAPACK calls, so that users need not have it. */

#include <stdint.h>
#include <string.h>

void _gfortran_concat_string(size_t length, char *joined, size_t first_length, const char *first, size_t second_length,
                             const char *second) {
    for (size_t i = 0; i < length; i++)
        joined[i] = i < first_length ? first[i] : i - first_length < second_length ? second[i - first_length] : ' ';
}

/* The shorter is padded with blanks. Only a build without optimising calls it. */
int _gfortran_compare_string(size_t first_length, const unsigned char *first, size_t second_length,
                             const unsigned char *second) {
    for (size_t i = 0; i < first_length || i < second_length; i++) {
        int a = i < first_length ? first[i] : ' ', b = i < second_length ? second[i] : ' ';
        if (a != b) return a < b ? -1 : 1;
    }
    return 0;
}

/* As with 32-bit integers, so that both widths give the same bits. LAPACK's exponents are small. */
float _gfortran_pow_r4_i8(float x, int64_t n) { return __builtin_powif(x, (int)n); }
double _gfortran_pow_r8_i8(double x, int64_t n) { return __builtin_powi(x, (int)n); }
