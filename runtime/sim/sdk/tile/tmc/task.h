#include <tmc/simulated.h>
