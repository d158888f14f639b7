# Draws docs/accuracy.svg from the table of examples/accuracy.rs, whose path is the argument.

set terminal svg size 760,420 font "sans-serif,13" background "white"
set output "docs/accuracy.svg"
set datafile separator tab

set logscale xy
set xrange [1:1e70]
set yrange [1e-18:10]
set xtics 1e10 nomirror format "10^{%T}"
set ytics nomirror ("0" 1e-17 * 0.3, "10^{-15}" 1e-15, "10^{-12}" 1e-12, "10^{-9}" 1e-9, "10^{-6}" 1e-6, "10^{-3}" 1e-3, "≥ 1" 1)
unset mxtics
set border 3
set grid linecolor "#d0d0d0" linetype 1
set xlabel "condition number, Σ|x| / |Σx|"
set ylabel "relative error"
set key above maxrows 1 samplen 2

# No error has no logarithm, so it gets a line of its own.
shown(error) = error > 1 ? 1 : error > 0 ? error : 1e-17 * 0.3
colours = "#777777 #E69F00 #0072B2 #56B4E9 #CC79A7 #009E73"
marks = "2 1 7 9 5 0"

plot for [way = 1:6] ARG1 using 1:(shown(column(way + 1))) with linespoints title columnheader(way + 1) \
    linecolor rgb word(colours, way) linewidth (way == 6 ? 3 : 1.5) pointtype int(word(marks, way)) pointsize 0.5
