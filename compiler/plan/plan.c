#include "compiler/plan/plan.h"

#include "compiler/analysis/summary.h"

struct plan *plan_new(struct program *program, const struct target *target,
                      const struct plan_options *options)
{
    struct plan *plan = NEW(struct plan);
    *plan = (struct plan){
        .program = program,
        .target = target,
        .options = options,
        .kernels = g_ptr_array_new(),
        .task_nodes = json_array(),
        .task_edges = json_array(),
        .notes = json_array(),
        .arrays = json_object(),
        .pipelines = g_ptr_array_new(),
        .pipeline_rows = json_array(),
    };
    return plan;
}

void plan_note(struct plan *plan, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    for (size_t i = 0; i < json_array_size(plan->notes); i++)
        if (g_strcmp0(json_string_value(json_array_get(plan->notes, i)), valid) == 0)
            return;
    json_array_append_new(plan->notes, json_string(valid));
}

void plan_refuse(struct plan *plan, struct srcloc loc, const char *text)
{
    program_complain(plan->program, loc, true, text);
}

bool plan_dumps(const struct plan *plan, const char *stage)
{
    g_auto(GStrv) stages = g_strsplit(plan->options->dump ? plan->options->dump : "", ",", -1);
    return g_strv_contains((const char *const *)stages, stage);
}

static bool is_beyond_vectors(struct expr *expr, void *plan)
{
    bool is_fast = ((const struct plan *)plan)->options->fast_math;
    return expr->type->kind == TYPE_FLOAT && (expr->type->size > 4 || !is_fast);
}

const struct target *plan_target_for(const struct plan *plan, struct stmt *tree)
{
    /* Lanes that are off may raise exceptions, and so may integer division in lanes. */
    if (!program_habits()->watches_exceptions &&
        (!plan->target->inexact_vector_floats ||
         !stmt_any_expr(tree, is_beyond_vectors, (void *)plan)))
        return plan->target;
    struct target *scalar = arena_copy(plan->target, sizeof *scalar);
    scalar->vector_bytes = scalar->vector_registers = 0;
    return scalar;
}
