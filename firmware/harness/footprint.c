/* The RAM that a caller must own. Linked with only the library, it gives the sizes that `make size` shows. */
#include "ballpass_model.h"

under_test_memory memory;
