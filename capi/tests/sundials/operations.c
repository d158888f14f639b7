/* Usage: operations RANKS [type]. Each operation of a clone, against the C functions on all the elements. */
#include "vector.h"

/* The terms cancel, so that any other order or rounding shows. */
static double all[4][N];
enum { X, Y, W, ID };

static N_Vector clone_with(N_Vector model, const double *values) {
  N_Vector v = N_VClone(model);
  memcpy(N_VGetArrayPointer(v), values + first, count * sizeof(double));
  return v;
}

static double dot(int a, int b, int from, int n) { return reproblas_exact_ddot(n, all[a] + from, 1, all[b] + from, 1); }

static double asum(int from, int n) {
  double sizes[N];
  for (int i = 0; i < n; i++) sizes[i] = fabs(all[W][from + i]);
  return reproblas_exact_dsum(n, sizes, 1);
}

static double squares(int a, int is_masked, int from, int n) {
  double products[N];
  for (int i = 0; i < N; i++) products[i] = is_masked && all[ID][i] <= 0 ? 0 : all[a][i] * all[W][i];
  return reproblas_exact_ddot(n, products + from, 1, products + from, 1);
}

static double rms(int a, int is_masked) { return sqrt(squares(a, is_masked, 0, N) / N); }

int main(int argc, char **argv) {
  start(atoi(argv[1]));
  N_Vector model = NEW_VECTOR(), v[4];
  if (argc > 2) {
    N_Vector serial = N_VNew_Serial(1, context);
    MAKE_EXACT(serial);
  }
  for (int i = 0; i < N; i++) {
    const int j = i < N / 2 ? i : N - 1 - i;
    all[X][i] = ldexp(1.0 / (j + 3), j % 7 ? 0 : 60);
    all[Y][i] = (j % 7 || i == j ? 1 : -1) / (j + 0.1);
    /* One large weight, to which a plain sum adds each of the others in vain. */
    all[W][i] = i == 1 ? -1 : ldexp(1.9, i % 7 && j % 7 ? -54 : -88);
    all[ID][i] = i % 3 - 1;
  }
  MAKE_EXACT(model);
  /* That puts SUNDIALS's own back, but no clone has them. */
  ENABLE_FUSED(model, 1);
  for (int k = 0; k < 4; k++) v[k] = clone_with(model, all[k]);
  N_Vector x = v[X], y = v[Y], w = v[W], id = v[ID], ws[] = {w, w};
  double out[3];

  CHECK(same(N_VDotProd(x, y), dot(X, Y, 0, N)) && same(N_VDotProdLocal(x, y), dot(X, Y, first, count)));
  CHECK(same(N_VL1Norm(w), asum(0, N)) && same(N_VL1NormLocal(w), asum(first, count)));
  CHECK(!N_VDotProdMulti(3, y, v, out));
  for (int k = 0; k < 3; k++) CHECK(same(out[k], dot(Y, k, 0, N)));
  CHECK(!N_VDotProdMultiLocal(3, y, v, out));
  for (int k = 0; k < 3; k++) CHECK(same(out[k], dot(Y, k, first, count)));
  CHECK(!x->ops->nvdotprodmultiallreduce && !x->ops->nvlinearcombination);

  for (int i = 0; i < N; i++) all[W][i] = i == 2 ? 1 : ldexp(1.3, -29) / all[X][i];
  memcpy(N_VGetArrayPointer(w), all[W] + first, count * sizeof(double));
  CHECK(same(N_VWrmsNorm(x, w), rms(X, 0)) && same(N_VWrmsNormMask(x, w, id), rms(X, 1)));
  CHECK(same(N_VWL2Norm(x, w), sqrt(squares(X, 0, 0, N))));
  CHECK(same(N_VWSqrSumLocal(x, w), squares(X, 0, first, count)));
  CHECK(same(N_VWSqrSumMaskLocal(x, w, id), squares(X, 1, first, count)));
  CHECK(!N_VWrmsNormVectorArray(2, v, ws, out) && same(out[0], rms(X, 0)) && same(out[1], rms(Y, 0)));
  CHECK(!N_VWrmsNormMaskVectorArray(2, v, ws, id, out) && same(out[0], rms(X, 1)) && same(out[1], rms(Y, 1)));

  const double factors[][2] = {{0.3, 0.7}, {0.3, 0.3}, {0.3, -0.3}, {1, 0.7}, {-1, 1}};
  for (int k = 0; k < 5; k++) {
    const double a = factors[k][0], b = factors[k][1];
    N_Vector z = clone_with(model, all[Y]);
    N_VLinearSum(a, x, b, z, z);
    for (int i = first; i < first + count; i++) {
      const volatile double ax = a * all[X][i], by = b * all[Y][i];
      const double expected = a == b ? a * (all[X][i] + all[Y][i]) : a == -b ? a * (all[X][i] - all[Y][i]) : ax + by;
      CHECK(N_VGetArrayPointer(z)[i - first] == expected);
    }
    N_VDestroy(z);
  }

  /* SUNDIALS's own would keep a NaN that opens a block. */
  for (int i = 0; i < count; i++) N_VGetArrayPointer(x)[i] = i == 0 ? NAN : first + i == N - 1 ? -0.0 : 5;
  CHECK(same(N_VMin(x), 0) && N_VMinQuotient(x, id) == -5);
  N_VConst(0, y);
  CHECK(N_VMinQuotient(x, y) == DBL_MAX);
  return FINISH();
}
