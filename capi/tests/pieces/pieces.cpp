// Pieces from C++, and so from C. An argument names a mistake for rank 1 to make.
#include <mpi.h>

#include <reproblas_exact_pieces.hpp>
#include <string>

#include "../exact/check.h"

namespace exact = reproblas::exact;
typedef std::vector<double> Doubles;

static_assert(std::is_convertible<Doubles &, exact::section>::value, "a vector is a section");
static_assert(!std::is_convertible<Doubles, exact::section>::value, "a temporary would dangle");
static_assert(!std::is_convertible<const Doubles, exact::section>::value, "a temporary would dangle");

static const size_t ROWS = 24, COLS = 37, LD = 41;

static void make_mistake(const std::string &name, exact::pieces &pieces, const Doubles &x) {
  reproblas_exact_section section = exact::section(x);
  if (name == "shape") pieces.add_dot(0, x, exact::section(ROWS, COLS, x.data(), LD));
  if (name == "null") pieces.add_sum(0, reproblas_exact_dvector(3, NULL, 1));
  if (name == "negative") pieces.add_sum(0, reproblas_exact_dvector(-3, x.data(), 1));
  if (name == "index") pieces.add_sum(2, x);
  static const bool flags[ROWS * LD] = {};
  if (name == "mask") pieces.add_dot(0, x, reproblas_exact_masked(section, flags));
  section.element = 'z';
  if (name == "element") pieces.add_sum(0, section);
  if (name == "wait") exact::wait(pieces, 2);
}

int main(int argc, char **argv) {
  int rank, ranks;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &rank);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  Doubles x(ROWS * LD), inside, kept, products;
  std::vector<float> y(x.size());
  std::vector<unsigned char> mask(x.size());
  exact::accumulator dot, extra = 0.1;
  for (size_t i = 0; i < x.size(); i++) {
    x[i] = i == 2 ? 1e200 : i == 20 * LD ? -1e200 : double(i * i % 101) / 7 - 5;
    y[i] = float(i % 13) / 4;
    mask[i] = i % 3 == 1 ? 7 : 0;
    if (i % LD >= COLS) continue;
    inside.push_back(x[i]);
    if (mask[i]) kept.push_back(std::abs(x[i]));
    products.push_back(x[i] * y[i]);
    dot.add_product(x[i], double(y[i]));
  }
  const double norm = exact::nrm2(inside);
  inside.push_back(0.1);
  const Doubles expected = {exact::sum(inside), exact::sum(kept), dot.value(), norm, exact::nrm2(products), 0.0};
  const bool roots[] = {false, false, false, true, true, false};
  set_mode();

  exact::pieces pieces;
  if (argc > 1) {
    if (rank == 1) make_mistake(argv[1], pieces, x);
    exact::global_results(pieces, 2, MPI_COMM_WORLD);
  }
  // Tiles of three rows, dealt to the ranks.
  const auto add_tiles = [&](int first, int step) {
#pragma omp parallel for num_threads(3)
    for (size_t at = first * 3 * LD; at < ROWS * LD; at += step * 3 * LD) {
      const exact::section tile(3, COLS, &x[at], LD), weights(3, COLS, &y[at], LD);
      pieces.add_sum(0, tile);
      pieces.add_asum(1, tile.masked(&mask[at]));
      pieces.add_dot(2, tile, weights);
      for (size_t row = 0; row < 3; row++) pieces.add_squares(3, exact::view(&x[at + row * LD], COLS));
      pieces.add_scaled_squares(4, tile, weights);
    }
    if (first == 0) pieces.add_accumulator(0, extra);
  };
  const auto check = [&](const Doubles &results) { CHECK(std::equal(expected.begin(), expected.end(), results.begin(), same)); };
  add_tiles(0, 1);
  check(pieces.results(6, roots));
  add_tiles(0, 1);
  pieces.clear();
  add_tiles(rank, ranks);
  check(exact::global_results(pieces, 6, MPI_COMM_WORLD, roots));

  // Two at once, finished in the other order.
  exact::pieces other;
  add_tiles(rank, ranks);
  if (rank == 0) other.add_sum(0, inside);
  exact::start(pieces, 6, MPI_COMM_WORLD, roots);
  exact::start(other, 1, MPI_COMM_WORLD);
  CHECK(same(exact::wait(other, 1)[0], expected[0]));
  check(exact::wait(pieces, 6));
  check_mode_is_kept();
  fedisableexcept(FE_ALL_EXCEPT);
  MPI_Finalize();
}
