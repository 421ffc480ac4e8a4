#include "compiler/plan/strategies.h"
bool plan_stages(struct plan *plan, struct stmt *loop)
{
    return !plan && !loop;
}
bool plan_tasks(struct plan *plan, struct stmt *block, bool (*is_parallel)(struct stmt *, void *),
                void *data)
{
    return !plan && !block && !is_parallel && !data;
}
