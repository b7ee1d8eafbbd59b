/* Calls nothing in the library, which must be loaded all the same. */
#include <warpscope/warpscope.h>

int main(void) { return 0; }
