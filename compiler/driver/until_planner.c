/* Stands in for compiler/plan until that is built. */
#include "compiler/driver/transcribe.h"

struct plan *plan_program(struct program *program, const struct target *target,
                          const struct plan_options *options)
{
    return transcribe(program, target, options, false);
}

json_t *plan_report(const struct plan *plan)
{
    return json_pack("{s[] sO}", "loops", "notes", plan->notes);
}
