/* The error handlers, which a program may replace with its own.
 *
 * They are in C so that calls to them go through the PLT, and because cblas_xerbla is variadic.
 * `link` compiles this once for each width of integer, and gives it the names in capitals. */

#include <ctype.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* As in src/api/exports.rs. */
struct refusal {
    const char *routine;
    int number, cblas_place, is_row_major;
};

/* Netlib's handlers read the layout of the refused call here. */
int RowMajorStrg __attribute__((weak)), CBLAS_CallFromC __attribute__((weak));

/* The call that this thread is refusing, until a handler has taken it. */
static _Thread_local struct refusal pending;

void CBLAS_XERBLA(INT place, const char *routine, const char *format, ...) {
    if (place != 0)
        fprintf(stderr, "Parameter %lld to routine %s was incorrect\n", (long long)place, routine);
    va_list rest;
    va_start(rest, format);
    vfprintf(stderr, format, rest);
    va_end(rest);
}

static void refuse_cblas(const struct refusal *call) {
    char name[32];
    snprintf(name, sizeof name, "cblas_%s", call->routine);
    CBLAS_XERBLA(call->cblas_place, name, "");
}

void XERBLA(const char *name, const INT *number, size_t length) {
    struct refusal call = pending;
    pending.cblas_place = 0;
    if (call.cblas_place != 0) {
        /* The place is already that of the caller's own arguments. */
        RowMajorStrg = 0;
        refuse_cblas(&call);
        return;
    }
    /* Callers in C often pass no length. */
    length = strnlen(name, length < 32 ? length : 32);
    while (length > 0 && name[length - 1] == ' ') length--;
    fprintf(stderr, " ** On entry to %.*s parameter number %2lld had an illegal value\n", (int)length, name,
            (long long)*number);
}

void XERBLA_ARRAY(const char *letters, const INT *length, const INT *number) {
    char name[33] = "";
    for (INT i = 0; i < 32; i++) name[i] = i < *length ? letters[i] : ' ';
    XERBLA(name, number, 32);
}

void REFUSE(const struct refusal *call) {
    RowMajorStrg = call->is_row_major;
    CBLAS_CallFromC = call->cblas_place != 0;
    if (call->number == 0) {
        refuse_cblas(call);
    } else {
        char name[16] = "       ";
        size_t length = strlen(call->routine);
        for (size_t i = 0; i < length; i++) name[i] = (char)toupper(call->routine[i]);
        INT number = call->number;
        pending = *call;
        XERBLA(name, &number, length < 6 ? 6 : length);
        pending.cblas_place = 0;
    }
    RowMajorStrg = CBLAS_CallFromC = 0;
}
