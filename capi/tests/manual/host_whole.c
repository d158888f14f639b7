/* The example that is a whole program. */
#include "c-c-1.head"
#include "c-c-1.body"
