# Cuts the C, C++ and Fortran examples out of Markdown pages, and prints their names.
#
# The second C example of solver.md is solver-c-2. What must stand first in a file or a subroutine
# goes to solver-c-2.head, and the rest to solver-c-2.body, so that a host can put its own lines between.

$1 == "```" { name = "" }

name {
    is_head = language == "fortran" ? /^use |::/ : /^(#include|namespace) /
    print >(name (is_head ? ".head" : ".body"))
}

tolower($1) ~ /^```(c|cpp|c\+\+|fortran|f90)$/ {
    language = substr($1, 4)
    page = FILENAME
    gsub(/.*\/|\.md$/, "", page)
    name = page "-" language "-" (++count[page, language])
    print name
}
