/* Usage: ranks RANKS [early | fold | foreign]
 *
 * Each datatype and operation of this element type gives the serial state. A second argument names
 * a mistake to make instead, which must end the job. */
#include <binnedMPI.h>
#include <fenv.h>

#include "../check.h"

#if defined TYPE_d
#define DATATYPE binnedMPI_DOUBLE_BINNED
#define ADD binnedMPI_DBDBADD
#elif defined TYPE_s
#define DATATYPE binnedMPI_FLOAT_BINNED
#define ADD binnedMPI_SBSBADD
#elif defined TYPE_z
#define DATATYPE binnedMPI_DOUBLE_COMPLEX_BINNED
#define ADD binnedMPI_ZBZBADD
#else
#define DATATYPE binnedMPI_FLOAT_COMPLEX_BINNED
#define ADD binnedMPI_CBCBADD
#endif

#if DOUBLE
#define SCALED binnedMPI_DOUBLE_BINNED_SCALED
#define ADD_SQUARES binnedMPI_DBDBADDSQ
#else
#define SCALED binnedMPI_FLOAT_BINNED_SCALED
#define ADD_SQUARES binnedMPI_SBSBADDSQ
#endif

char context[64];
long checks;

enum { COLUMNS = 100, ROWS = 30 };
static int rank, ranks;

/* Each column has its own range of exponents. The first is among the subnormals. */
static word table[ROWS][COLUMNS][PARTS];

static void fill_table(void) {
  int least = FORMAT(MIN_EXP) - FORMAT(MANT_DIG) + 5, span = FORMAT(MAX_EXP) - least - 2 * WIDTH;
  for (int i = 0; i < ROWS * COLUMNS * PARTS; i++) {
    int row = i / (COLUMNS * PARTS), column = i / PARTS % COLUMNS;
    table[row][column][i % PARTS] = ldexp(sin(i), least + column * span / COLUMNS + row * WIDTH / 20);
  }
}

/* The states of each column over some rows, as sums or as sums of squares. */
static word *reduce_rows(int fold, int squares, int size, int first, int end) {
  word *states = new_words(COLUMNS * size);
  for (int j = 0; j < COLUMNS; j++) {
    word *state = states + j * size, *x = table[first][j];
    if (squares) *state = FN(binnedBLAS_, r_, b, t_, ssq)(fold, end - first, x, COLUMNS, 0, state + 1);
    else FN(binnedBLAS_, t_, b, t_, sum)(fold, end - first, x, COLUMNS, state);
  }
  return states;
}

static void test_columns(int fold, int squares) {
  MPI_Datatype datatype = squares ? SCALED(fold) : DATATYPE(fold);
  MPI_Op add = squares ? ADD_SQUARES(fold) : ADD(fold);
  CHECK(datatype == (squares ? SCALED(fold) : DATATYPE(fold)));
  CHECK(add == (squares ? ADD_SQUARES(fold) : ADD(fold)));
  int size = squares ? 1 + 2 * fold : 2 * PARTS * fold, bytes;
  MPI_Type_size(datatype, &bytes);
  CHECK(bytes == size * (int)sizeof(word));

  word *ours = reduce_rows(fold, squares, size, rank * ROWS / ranks, (rank + 1) * ROWS / ranks);
  word *right = reduce_rows(fold, squares, size, 0, ROWS), *got = new_words(COLUMNS * size);
  int modes[] = {FE_TONEAREST, FE_DOWNWARD, FE_UPWARD};
  for (int i = 0; i < 3; i++) {
    fesetround(modes[i]);
    memcpy(got, ours, COLUMNS * bytes);
    MPI_Allreduce(MPI_IN_PLACE, got, COLUMNS, datatype, add, MPI_COMM_WORLD);
    CHECK(fegetround() == modes[i]);
    fesetround(FE_TONEAREST);
    CHECK(same(got, right, COLUMNS * size));
  }
  free(ours), free(right), free(got);
}

/* The inputs on which ReproBLAS's own operations are wrong. */
static void test_defects(void) {
  word from[12] = {0}, into[12] = {0}, got[2] = {0}, x[2] = {1, 2}, y[2] = {10, 20};
  FN(binned_, t_, b, t_, conv)(3, ARG(x), from);
  FN(binned_, t_, b, t_, conv)(3, ARG(y), into);
  MPI_Reduce_local(from, into, 1, DATATYPE(3), ADD(3));
  INTO(got, FN(binned_, t_, t_, bconv), 3, into);
  CHECK(got[0] == 11 && (PARTS == 1 || got[1] == 22));

  /* One deposit can take a primary so high that two of them leave their binade. */
  word minus_one[2] = {-1, -1}, two[2] = {2, 2};
  FN(binned_, t_, b, t_, conv)(3, ARG(minus_one), from);
  FN(binned_, t_, b, t_, deposit)(3, ARG(two), from);
  memcpy(into, from, sizeof from);
  MPI_Reduce_local(from, into, 1, DATATYPE(3), ADD(3));
  INTO(got, FN(binned_, t_, t_, bconv), 3, into);
  CHECK(got[0] == 2 && (PARTS == 1 || got[1] == 2));

  word large = 1e20, theirs[7] = {0}, ours[7] = {0};
  theirs[0] = FN(binnedBLAS_, r_, b, r_, ssq)(3, 1, &large, 1, 0, theirs + 1);
  ours[0] = FN(binnedBLAS_, r_, b, r_, ssq)(3, 1, x, 1, 0, ours + 1);
  MPI_Reduce_local(theirs, ours, 1, SCALED(3), ADD_SQUARES(3));
  CHECK((word)(ours[0] * sqrt(FN(binned_, r_, r_, bconv)(3, ours + 1))) == large);
}

int main(int argc, char **argv) {
  const char *mistake = argc > 2 ? argv[2] : "";
  if (!strcmp(mistake, "early")) DATATYPE(3);
  /* Linking with -ffast-math turns on flush-to-zero, which the table must be made without. */
  fenv_t at_start;
  fegetenv(&at_start);
  fesetenv(FE_DFL_ENV);
  fill_table();
  fesetenv(&at_start);

  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  CHECK(ranks == atoi(argv[1]));
  if (!strcmp(mistake, "fold") && rank == 1) ADD(-1);
  if (!strcmp(mistake, "foreign")) {
    MPI_Allreduce(MPI_IN_PLACE, table, 6, MPI_FLOAT, ADD(3), MPI_COMM_WORLD);
  }
  for (int fold = 2; fold <= 4; fold++) test_columns(fold, 0), test_columns(fold, 1);
  test_columns(LIMIT(MAXFOLD), 0);
  test_defects();
  MPI_Finalize();
}
