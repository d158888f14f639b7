# Draws docs/speed.svg from the times that the last run of `cargo bench --bench ratios` recorded.

record = "target/tmp/ratios.tsv"
# The length and the time, for one contender in the rows "OP f64 n=...".
times(op, contender) = sprintf( \
    "< awk -F '\t' '$1 ~ /^%s f64 n=[0-9]+$/ && $2 == %d { sub(/.*=/, \"\", $1); print $1, $3 }' %s", \
    op, contender, record)

set terminal svg size 900, 400 font "sans-serif,13" background "white"
set output "docs/speed.svg"
set multiplot layout 1, 2
set logscale xy
set xrange [12:4.5e7]
set key top right samplen 2
set xtics ("16" 16, "256" 256, "4096" 4096, "2^{16}" 2**16, "2^{20}" 2**20, "2^{25}" 2**25)
set ytics (0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20)
set xlabel "n"
set ylabel "ns an element (lower is faster)"
set grid linecolor "#dddddd" linetype 1
set style data linespoints
set style line 1 linecolor "#d55e00" linewidth 3 pointtype 7 pointsize 0.7
set style line 2 linecolor "#0072b2" linewidth 2 pointtype 5 pointsize 0.6
set style line 3 linecolor "#009e73" linewidth 1.5 pointtype 9 pointsize 0.6 dashtype 2
set style line 4 linecolor "#666666" linewidth 1.5 pointtype 13 pointsize 0.6 dashtype 2

set title "sum, f64"
plot times("sum", 0) linestyle 1 title "reproblas", \
     times("sum", 1) linestyle 2 title "C ReproBLAS", \
     times("sum", 3) linestyle 3 title "vectorised plain sum", \
     times("sum", 4) linestyle 4 title "iter().sum()"

set title "dot, f64"
plot times("dot", 0) linestyle 1 title "reproblas", \
     times("dot", 1) linestyle 2 title "C ReproBLAS", \
     times("dot", 2) linestyle 3 title "OpenBLAS"
unset multiplot
