#include "cmsdk_uart.h"
