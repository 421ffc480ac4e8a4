/* Stands in for compiler/instrument until that is built. */
#include "compiler/driver/process.h"

#define ABSENT(name)                                                                               \
    void name(void)                                                                                \
    {                                                                                              \
        fail("the simulator is not built yet");                                                    \
    }

ABSENT(simulate_add_flags)
ABSENT(simulate_kind_of_source)
ABSENT(simulation_new)
ABSENT(simulation_free)
ABSENT(simulation_add_source)
ABSENT(simulation_add_spe_source)
ABSENT(simulation_link)
