/* The entry points. */
#include "compiler/affine/affine.h"

#include "compiler/affine/planner.h"
#include "compiler/affine/scratch.h"
#include "compiler/affine/time_loops.h"
#include "compiler/ir/print.h"
#include "compiler/lanes/lanes.h"
#include "compiler/plan/strategies.h"

/* In nodes of the IR. More would take the C compiler too long. */
enum { MAX_CODE_WEIGHT = 120 * 1000 };

static bool is_foreign(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    switch (stmt->kind) {
    case STMT_BLOCK:
    case STMT_DECLARE:
    case STMT_IF:
        return false;
    case STMT_FOR:
        return stmt->claim == CLAIM_SERIAL;
    case STMT_ASSIGN:
        return !type_is_scalar(stmt->target->type) || stmt->target->type->kind == TYPE_POINTER;
    default:
        return true;
    }
}

bool affine_accepts(struct stmt *stmt)
{
    return !stmt_any(stmt, is_foreign, NULL);
}

static void report(GArray *notes, bool has_cores)
{
    for (guint i = 0; i < notes->len; i++) {
        const struct note *note = &g_array_index(notes, struct note, i);
        if (note->transform)
            loop_note_transform(note->loop, note->transform);
        else if (note->loop->origin && has_cores)
            note->loop->origin->parallel = true;
    }
}

/* For --dump=affine: the statements as the planner left them. */
static void dump(const struct model *model, const char *outcome)
{
    const char *error = isl_ctx_last_error_msg(model->isl);
    g_printerr("/* affine: %s:%d: %s%s%s */\n", model->tree->loc.file, model->tree->loc.line,
               outcome, error ? ": " : "", error ? error : "");
    FOR_EACH(struct statement, statement, model->statements) {
        g_autofree char *domain = isl_set_to_str(statement->domain);
        g_printerr("%s\n    ", domain ? domain : "?");
        if (statement->condition)
            g_printerr("if (%s) ", expr_text(statement->condition));
        g_printerr("%s = %s;\n", expr_text(statement->target), expr_text(statement->value));
    }
}

static bool has_time_tiles(const GArray *notes)
{
    for (guint i = 0; i < notes->len; i++)
        if (g_strcmp0(g_array_index(notes, struct note, i).transform, "time-tile") == 0)
            return true;
    return false;
}

static bool is_nest(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->kind == STMT_FOR && stmt_contains_loop(stmt->body);
}

/* As v[j] = f(v[j], v[j + 1]) does, which is no sum. */
static bool reads_along_its_row(const struct statement *statement)
{
    int innermost = statement->depth - 1;
    if (innermost < 0 || !reference_follows(statement->write, statement->dims[innermost]) ||
        reference_follows(statement->write, statement->dims[0]))
        return false;
    FOR_EACH(struct reference, read, statement->reads)
        if (read->array == statement->write->array && read->lvalue != statement->write->lvalue &&
            reference_follows(read, statement->dims[innermost]))
            return true;
    return false;
}

/* Of the deepest statements' work, a third or more. */
static bool has_much_updating(const struct model *model)
{
    int depth = 0;
    double all = 0, updating = 0;
    FOR_EACH(struct statement, statement, model->statements)
        depth = MAX(depth, statement->depth);
    FOR_EACH(struct statement, statement, model->statements) {
        double cycles = statement->depth == depth ? cost_of_expr(statement->value) : 0;
        all += cycles;
        updating += statement_is_update(statement) && !reads_along_its_row(statement) ? cycles : 0;
    }
    return updating > 0 && 3 * updating >= all;
}

static bool sums_along_rows(const struct statement *statement)
{
    return statement->depth == 2 && statement_is_update(statement) &&
           reference_follows(statement->write, statement->dims[0]) &&
           !reference_follows(statement->write, statement->dims[1]);
}

static bool read_one_matrix(const struct statement *a, const struct statement *b)
{
    FOR_EACH(struct reference, first, a->reads)
        FOR_EACH(struct reference, second, b->reads)
            if (first->lvalue == second->lvalue && reference_follows(first, a->dims[0]) &&
                reference_follows(first, a->dims[1]))
                return true;
    return false;
}

/* Distributed, each of these sums would read the matrix again. */
static bool has_sums_of_one_matrix(const struct model *model)
{
    FOR_EACH(struct statement, a, model->statements)
        FOR_EACH(struct statement, b, model->statements)
            if (a != b && sums_along_rows(a) && sums_along_rows(b) && read_one_matrix(a, b))
                return true;
    return false;
}

/* The vectorizer does better at branches, library calls and plain streams, and threads inside beat
 * none at all. Neither can block a nest. */
static bool does_better_elsewhere(struct plan *plan, const struct planner *planner,
                                  struct stmt *code)
{
    struct stmt *tree = planner->model->tree;
    if (!planner->has_product && has_sums_of_one_matrix(planner->model) &&
        is_sharable_loop(block_at(tree, 0), plan))
        return true;
    if (planner->is_blocked)
        return !planner->has_product && !planner->has_pivot && !planner->is_time_tiled &&
               lanes_prefers(tree);
    return lanes_prefers(tree) ||
           (!stmt_contains_kind(code, STMT_PARALLEL) &&
            (!has_much_updating(planner->model) ||
             (plan->target->cores > 1 && stmt_any(tree, is_sharable_loop, plan))));
}

static struct stmt *plan_block(struct plan *plan, struct stmt *block, bool only_in_time)
{
    g_autoptr(Model) model =
        !plan->options->keeps_nests && stmt_any(block, is_nest, NULL) ? model_new(block) : NULL;
    if (!model)
        return NULL;
    g_autoptr(GArray) notes = g_array_new(FALSE, FALSE, sizeof(struct note));
    g_autoptr(GHashTable) served = g_hash_table_new(NULL, NULL);
    struct planner planner = { .model = model,
                               .target = plan_target_for(plan, block),
                               .force = plan->options->force,
                               .notes = notes,
                               .served = served };
    struct expr *worthwhile;
    struct stmt *code = plan_model(&planner, &worthwhile);
    if (code &&
        (does_better_elsewhere(plan, &planner, code) || (only_in_time && !planner.is_time_tiled)))
        code = NULL;
    /* The scratchpad planner does all other blocking there. */
    if (plan->target->scratchpad_beside_cache && !has_time_tiles(notes))
        code = NULL;
    bool is_planned = code && !model_failed(model) && stmt_weight(code) <= MAX_CODE_WEIGHT &&
                      (planner.force || !expr_is_int(worthwhile, 0));
    if (plan_dumps(plan, "affine"))
        dump(model, is_planned            ? "planned"
                    : model_failed(model) ? "failed"
                    : code                ? "too large"
                                          : "passed");
    if (!is_planned)
        return NULL;
    if (!planner.force)
        g_ptr_array_insert(model->guard->conditions, 0, worthwhile);
    report(notes, !plan->target->scratchpad_beside_cache);
    return scratch_wrap(&planner, code, stmt_clone(block));
}

struct stmt *affine_plan(struct plan *plan, struct stmt *block)
{
    return plan_block(plan, block, false);
}

struct stmt *affine_plan_steps(struct plan *plan, struct stmt *loop, struct expr **resumed)
{
    struct expr *holds;
    struct stmt *regular = time_loop_regular(loop, &holds, resumed);
    struct stmt *code = regular ? plan_block(plan, regular, true) : NULL;
    if (!code)
        return NULL;
    *resumed = expr_select(holds, *resumed, loop->lower);
    return stmt_if(loop->loc, holds, code, NULL);
}

static bool crosses_iterations(const struct reference *write, const struct reference *access)
{
    if (access->array != write->array || expr_is_register(access->lvalue))
        return false;
    isl_map *pairs = pairs_overlapping(write, access);
    isl_map *within = pairs_in_step(isl_map_copy(pairs), 1);
    return pairs_exist(isl_map_subtract(pairs, within));
}

enum affine_answer affine_loop_is_independent(struct stmt *loop, struct guard *guard)
{
    g_autoptr(Model) model = affine_accepts(loop) ? model_new(loop) : NULL;
    if (!model)
        return AFFINE_UNKNOWN;
    bool crosses = false;
    FOR_EACH(struct statement, writer, model->statements)
        FOR_EACH(struct statement, other, model->statements)
            FOR_EACH(struct reference, access, other->references)
                crosses = crosses || crosses_iterations(writer->write, access);
    if (model_failed(model))
        return AFFINE_UNKNOWN;
    if (crosses)
        return AFFINE_NO;
    guard_extend(guard, model->guard);
    return AFFINE_YES;
}

/* Whether two cells of different rows meet with the lower one further left than the slope allows.
 */
static bool breaks_slope(const struct reference *a, const struct reference *b, int slope)
{
    if (a->array != b->array || expr_is_register(a->lvalue))
        return false;
    if (a->statement->depth != 2 || b->statement->depth != 2 || a->statement->dims[1]->descends)
        return true;
    isl_set *distances = isl_map_deltas(isl_map_reset_tuple_id(
        isl_map_reset_tuple_id(pairs_overlapping(a, b), isl_dim_in), isl_dim_out));
    int down = a->statement->dims[0]->descends ? -slope : slope;
    const char *below = a->statement->dims[0]->descends ? "i < 0" : "i > 0";
    g_autoptr(isl_set) broken = isl_set_intersect(
        distances,
        isl_set_read_from_str(isl_set_get_ctx(a->statement->domain),
                              arena_printf("{ [i, j] : %s and j + %d * i < 0 }", below, down)));
    return isl_set_is_empty(broken) != isl_bool_true;
}

int affine_row_slope(struct stmt *loop, struct guard *guard)
{
    enum { MAX_SLOPE = 3 };
    g_autoptr(Model) model = model_new(loop);
    if (!model)
        return -1;
    int slope = 0;
    FOR_EACH(struct statement, writer, model->statements)
        FOR_EACH(struct statement, other, model->statements)
            FOR_EACH(struct reference, access, other->references)
                while (slope <= MAX_SLOPE && (breaks_slope(writer->write, access, slope) ||
                                              breaks_slope(access, writer->write, slope)))
                    slope++;
    if (model_failed(model) || slope > MAX_SLOPE)
        return -1;
    guard_extend(guard, model->guard);
    return slope;
}
