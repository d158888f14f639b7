# Usage: awk -f expand.awk TEMPLATE >SOURCE
#
# Fortran has no generics, so this repeats the lines between `#for LIST...` and `#end` for each
# combination of the lists' entries, and fills in the @names@ that those define. Loops may nest.
#
# It fails on a list that it doesn't know, on a name that no loop around it defines, and on a loop
# that doesn't end. Each would otherwise give source that may well compile, with routines missing
# or wrong.

BEGIN {
    MAX_RANK = 15
    # Each further specific slows the compiling of every program that uses the modules.
    COMMON_RANK = 7

    # BLAS's letter, the type, and the same in the other precision and in the wider of the two.
    single = "|real=real(c_float)|real_letter=s|other_real=real(c_double)|other_letter=d|wide=@other@"
    double = "|real=real(c_double)|real_letter=d|other_real=real(c_float)|other_letter=s|wide=@type@"
    add("type real optional described", "letter=s|type=@real@|other=@other_real@" single)
    add("type real optional described", "letter=d|type=@real@|other=@other_real@" double)
    add("type complex described", "letter=c|type=complex(c_float_complex)|other=complex(c_double_complex)" single)
    add("type complex described", "letter=z|type=complex(c_double_complex)|other=complex(c_float_complex)" double)
    add("optional described", "letter=4|type=logical(mask_4)")
    add("optional described", "letter=8|type=logical(mask_8)")
    add("optional described", "letter=i|type=integer(c_int32_t)")
    add("optional described", "letter=l|type=integer(c_int64_t)")
    add("key", "key_letter=i|key=integer(c_int32_t)")
    add("key", "key_letter=l|key=integer(c_int64_t)")
    add("pointer", "pointer_letter=i|pointer=integer(c_int32_t)")
    add("pointer", "pointer_letter=l|pointer=integer(c_int64_t)")

    # A second operand has x's precision, or the other. Only one specific can make it optional.
    add("second", "second=same|y=@type@|weight=@real@, optional|weight_letter=@real_letter@|result=@type@")
    add("second", "second=mixed|y=@other@|weight=@other_real@|weight_letter=@other_letter@|result=@wide@")
    # Likewise for masks. The second kind is for programs built with -fdefault-integer-8.
    add("mask", "kind=4|mask=logical(mask_4), optional|dim=integer(c_int32_t)")
    add("mask", "kind=8|mask=logical(mask_8)|dim=integer(c_int64_t)")

    # An assembly's nodes are counted in either kind, and its terms are a list or a matrix.
    add("node_kind", "node_kind=4|node=integer(c_int32_t)")
    add("node_kind", "node_kind=8|node=integer(c_int64_t)")
    add("term_axes", "axes=1|colons=:")
    add("term_axes", "axes=2|colons=:, :")

    add("sum_or_mean", "operation=sum")
    add("sum_or_mean", "operation=mean")
    add("spread", "operation=var")
    add("spread", "operation=std")
    add("columns", "columns=1|b=(:)")
    add("columns", "columns=2|b=(:,:)")

    add("piece unary_piece", "formula=sum")
    add("piece unary_piece", "formula=asum")
    add("piece unary_piece", "formula=squares")
    add("piece binary_piece", "formula=dot")
    add("piece binary_piece", "formula=scaled_squares")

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

function fail(at, message) {
    print FILENAME ":" at ": " message | "cat >&2"
    has_failed = 1
    exit 1
}

# Prints the lines from `from` to just before `to`.
function expand(from, to,    at, text, name) {
    for (at = from; at < to; at++) {
        if (at in end_of) {
            repeat(at, 2)
            at = end_of[at]
            continue
        }
        for (text = lines[at]; match(text, /@[^@]*@/); ) {
            name = substr(text, RSTART + 1, RLENGTH - 2)
            if (!(name in value)) fail(at, "no loop here defines @" name "@")
            text = substr(text, 1, RSTART - 1) value[name] substr(text, RSTART + RLENGTH)
        }
        if (text ~ /@/) fail(at, "an @ has no partner")
        print text
    }
}

# Expands the loop that starts on line `at`, for each combination of its lists from word `word` on.
# An entry's names last only for its own turn, and hide those of the loops around it.
function repeat(at, word,    words, i, n, pairs, pair, name, outer) {
    if (word > split(lines[at], words, " ")) return expand(at + 1, end_of[at])
    if (!(words[word] in count)) fail(at, "there is no list called " words[word])
    for (name in value) outer[name] = value[name]
    for (i = 1; i <= count[words[word]]; i++) {
        for (n = split(entries[words[word], i], pairs, "|"); n > 0; n--) {
            split(pairs[n], pair, "=")
            value[pair[1]] = pair[2]
        }
        repeat(at, word + 1)
        split("", value)
        for (name in outer) value[name] = outer[name]
    }
}

{ lines[NR] = $0 }
$1 == "#for" {
    if (NF == 1) fail(NR, "#for names no list")
    starts[++depth] = NR
}
$1 == "#end" {
    if (!depth) fail(NR, "#end has no #for")
    end_of[starts[depth--]] = NR
}
$1 ~ /^#/ && $1 != "#for" && $1 != "#end" { fail(NR, "there is no directive called " $1) }
END {
    if (has_failed) exit 1
    if (depth) fail(starts[depth], "#for has no #end")
    expand(1, NR + 1)
}
