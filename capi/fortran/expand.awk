# Usage: awk -f expand.awk TEMPLATE >SOURCE
#
# Fortran has no generics, so this repeats the lines between `#for LIST...` and `#end` for each
# combination of the lists' entries, and fills in the @names@ that those define. Loops may nest.

BEGIN {
    MAX_RANK = 15
    # Each further specific slows the compiling of every program that uses the modules.
    COMMON_RANK = 7

    # BLAS's letter, the type, and the same in the other precision and in the wider of the two.
    single = "|real=real(c_float)|real_letter=s|other_real=real(c_double)|other_letter=d|wide=@other@"
    double = "|real=real(c_double)|real_letter=d|other_real=real(c_float)|other_letter=s|wide=@type@"
    add("type real option described", "letter=s|type=@real@|other=@other_real@" single)
    add("type real option described", "letter=d|type=@real@|other=@other_real@" double)
    add("type complex described", "letter=c|type=complex(c_float_complex)|other=complex(c_double_complex)" single)
    add("type complex described", "letter=z|type=complex(c_double_complex)|other=complex(c_float_complex)" double)
    add("option described", "letter=4|type=logical(mask_4)")
    add("option described", "letter=8|type=logical(mask_8)")

    # A second operand has x's precision, or the other. Only one specific can make it optional.
    add("second", "second=same|y=@type@|weight=@real@, optional|weight_letter=@real_letter@|result=@type@")
    add("second", "second=mixed|y=@other@|weight=@other_real@|weight_letter=@other_letter@|result=@wide@")
    # Likewise for masks. The second kind is for programs built with -fdefault-integer-8.
    add("mask", "kind=4|mask=logical(mask_4), optional|dim=integer(c_int32_t)")
    add("mask", "kind=8|mask=logical(mask_8)|dim=integer(c_int64_t)")

    add("sum_or_mean", "operation=sum")
    add("sum_or_mean", "operation=mean")

    for (r = 0; r <= MAX_RANK; r++) {
        lists = "rank"
        if (r <= COMMON_RANK) lists = lists " ranks_0_7" (r ? " ranks_1_7" : "")
        add(lists, "rank=" r "|shape=" subscripts(r, ":") "|index=" subscripts(r, "i(#)") \
            "|less_shape=" subscripts(r - 1, ":") "|less_index=" subscripts(r - 1, "i(#)"))
        for (s = 0; s <= MAX_RANK; s++)
            if (r == s || (r <= COMMON_RANK && s <= COMMON_RANK))
                add("ranks", "ranks=" r "_" s "|shape=" subscripts(r, ":") "|other_shape=" subscripts(s, ":"))
    }
}

function add(lists, entry,    list, n) {
    for (n = split(lists, list, " "); n > 0; n--)
        entries[list[n], ++count[list[n]]] = entry
}

function subscripts(rank, pattern,    axis, one, all) {
    for (axis = 1; axis <= rank; axis++) {
        one = pattern
        sub(/#/, axis, one)
        all = all (axis > 1 ? "," : "") one
    }
    return rank > 0 ? "(" all ")" : ""
}

function expand(from, to,    at, text) {
    for (at = from; at < to; at++) {
        if (at in end_of) {
            repeat(at, 2)
            at = end_of[at]
            continue
        }
        for (text = lines[at]; match(text, /@[a-z_]+@/); )
            text = substr(text, 1, RSTART - 1) value[substr(text, RSTART + 1, RLENGTH - 2)] substr(text, RSTART + RLENGTH)
        print text
    }
}

# Expands the loop that starts on line `at`, for each combination of its lists from word `word` on.
function repeat(at, word,    words, i, n, names, name) {
    if (word > split(lines[at], words, " ")) return expand(at + 1, end_of[at])
    for (i = 1; i <= count[words[word]]; i++) {
        for (n = split(entries[words[word], i], names, "|"); n > 0; n--) {
            split(names[n], name, "=")
            value[name[1]] = name[2]
        }
        repeat(at, word + 1)
    }
}

{ lines[NR] = $0 }
$1 == "#for" { starts[++depth] = NR }
$1 == "#end" { end_of[starts[depth--]] = NR }
END { expand(1, NR + 1) }
