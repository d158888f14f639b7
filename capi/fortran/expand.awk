# Usage: awk -f expand.awk TEMPLATE >SOURCE
#
# Fortran has no generics, so this repeats the lines between `#for LIST...` and `#end` for each
# combination of the lists' entries, and fills in the entries' names:
#
#   type, complex  @letter@ (BLAS's s, d, c or z), @type@, and @real@ for the type of its parts
#   rank           @rank@, @shape@ such as (:,:), and @index@ such as (i(1),i(2))
#   ranks          for two arrays: @ranks@ such as 2_1, @shape@ and @other_shape@

BEGIN {
    MAX_RANK = 15
    # Each further pair slows the compiling of every program that uses the modules.
    MAX_MIXED_RANK = 7

    add("type", "letter=s type=real(c_float) real=real(c_float)")
    add("type", "letter=d type=real(c_double) real=real(c_double)")
    add("type complex", "letter=c type=complex(c_float_complex) real=real(c_float)")
    add("type complex", "letter=z type=complex(c_double_complex) real=real(c_double)")
    for (r = 0; r <= MAX_RANK; r++) {
        add("rank", "rank=" r " shape=" subscripts(r, ":") " index=" subscripts(r, "i(#)"))
        for (s = 0; s <= MAX_RANK; s++)
            if (r == s || (r <= MAX_MIXED_RANK && s <= MAX_MIXED_RANK))
                add("ranks", "ranks=" r "_" s " shape=" subscripts(r, ":") " other_shape=" subscripts(s, ":"))
    }
}

function add(lists, entry,    list, n) {
    for (n = split(lists, list); n > 0; n--)
        entries[list[n], ++count[list[n]]] = entry
}

function subscripts(rank, pattern,    axis, one, all) {
    for (axis = 1; axis <= rank; axis++) {
        one = pattern
        sub(/#/, axis, one)
        all = all (axis > 1 ? "," : "") one
    }
    return rank ? "(" all ")" : ""
}

# Prints `text` for each combination of the lists from `loop[at]` on.
function repeat(text, at,    i, n, filled, names, name) {
    if (!(at in loop)) {
        printf "%s", text
        return
    }
    for (i = 1; i <= count[loop[at]]; i++) {
        filled = text
        for (n = split(entries[loop[at], i], names); n > 0; n--) {
            split(names[n], name, "=")
            gsub("@" name[1] "@", name[2], filled)
        }
        repeat(filled, at + 1)
    }
}

$1 == "#for" { split($0, loop); inside = 1; block = ""; next }
$1 == "#end" { repeat(block, 2); inside = 0; next }
inside { block = block $0 "\n"; next }
{ print }
