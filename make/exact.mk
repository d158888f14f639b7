# Correctly rounded sums.

.PHONY: accuracy-plot

# Redraws docs/accuracy.svg.
accuracy-plot:
	scripts/need-packages gnuplot-nox
	cargo run --example accuracy > target/accuracy.tsv
	gnuplot -c benches/accuracy.gp target/accuracy.tsv
