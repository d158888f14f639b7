# Draws docs/numpy.svg from the rows that the last run of `make bench-python` recorded.

rows = "< awk -F '\t' 'NR > 1 && $5 != \"\"' target/python/bench.tsv"
set datafile separator "\t"
set encoding utf8
set terminal svg size 760, 640 font "sans-serif,12" noenhanced background "white"
set output "docs/numpy.svg"
set logscale x
set xrange [0.1:4]
set xtics (0.1, 0.2, 0.5, 1, 2, 4)
set yrange [*:*] reverse noextend
set offsets 0, 0, 0.7, 0.7
set ytics scale 0
set xlabel "our time ÷ NumPy's or SciPy's (below 1 is faster)"
set grid xtics linecolor "#dddddd" linetype 1
set arrow from 1, graph 0 to 1, graph 1 nohead front
set style fill solid noborder
unset key

plot rows using 4:0:(1):4:($0 - 0.35):($0 + 0.35):($4 < 1 ? 0x0072b2 : 0xd55e00):ytic(1) \
    with boxxyerror linecolor rgb variable
