/* Nests in which each cell needs its left neighbour and the row above, as in time warping or a
 * Gauss-Seidel sweep. A few rows run side by side, each a little behind the one above, so that
 * their chains overlap; and each such band follows the previous one, on another core. */
#include "compiler/affine/affine.h"
#include "compiler/analysis/library.h"
#include "compiler/lanes/scan.h"
#include "compiler/plan/pieces.h"
#include "compiler/plan/progress.h"
#include "compiler/plan/strategies.h"

enum { MOST_ROWS = 6, MAX_BAND_WEIGHT = 900, BLOCK_COLUMNS = 256, LEAST_COLUMNS = 48 };

struct band {
    int rows, lag;                 /* each row is `lag` columns behind the one above */
    struct stmt *loops[MOST_ROWS]; /* the inner loop of each */
    struct expr *width;
    struct expr *own, *above; /* counters of the columns that a band's last row has done */
    struct expr *origin;      /* the value from which this band's counter starts */
};

static struct expr *count(int64_t value)
{
    return expr_int(type_int64(), value);
}

static struct stmt *await_columns(const struct band *band, struct srcloc loc, struct expr *columns)
{
    struct expr *before = expr_binary(OP_SUB, band->origin, band->width);
    return progress_await(loc, band->above,
                          expr_binary(OP_ADD, before, expr_binary(OP_MIN, columns, band->width)),
                          false);
}

static struct stmt *post_columns(const struct band *band, struct srcloc loc, struct expr *columns)
{
    return progress_post(loc, band->own, expr_binary(OP_ADD, band->origin, columns), false);
}

static struct stmt *cell_at(const struct stmt *loop, struct expr *column)
{
    struct stmt *cell = stmt_clone(loop->body);
    struct expr *counter = expr_binary(OP_ADD, expr_cast(type_int64(), loop->lower), column);
    stmt_substitute(cell, loop->var, expr_cast_exact(loop->var->type, counter));
    return cell;
}

static struct stmt *run_cells(const struct stmt *loop, struct expr *first, struct expr *end)
{
    struct var *column = var_new("column", type_int64());
    struct stmt *run = stmt_for(loop->loc, column, first, end, 1, cell_at(loop, expr_var(column)));
    run->pragma = "vectorize(disable) unroll(disable)";
    return run;
}

static void add_band(struct stmt *code, const struct band *band)
{
    struct srcloc loc = code->loc;
    int64_t lead = (int64_t)(band->rows - 1) * band->lag;
    struct expr *steady = expr_binary_int(OP_SUB, band->width, lead);
    block_append(code, await_columns(band, loc, count(lead + band->lag)));
    for (int row = 0; row + 1 < band->rows; row++)
        block_append(code,
                     run_cells(band->loops[row], count(0), count(lead - (int64_t)row * band->lag)));

    struct stmt *blocks =
        stmt_for(loc, var_new("block", type_int64()), count(0), steady, BLOCK_COLUMNS, NULL);
    struct expr *first = expr_var(blocks->var);
    struct expr *end =
        block_let(blocks->body, "end",
                  expr_binary(OP_MIN, expr_binary_int(OP_ADD, first, BLOCK_COLUMNS), steady));
    struct stmt *columns = stmt_for(loc, var_new("column", type_int64()), first, end, 1, NULL);
    columns->pragma = "vectorize(disable) unroll(disable)";
    for (int row = 0; row < band->rows; row++)
        block_append(columns->body,
                     cell_at(band->loops[row], expr_binary_int(OP_ADD, expr_var(columns->var),
                                                               lead - (int64_t)row * band->lag)));
    block_append(blocks->body,
                 await_columns(band, loc, expr_binary_int(OP_ADD, end, lead + band->lag)));
    block_append(blocks->body, columns);
    block_append(blocks->body, post_columns(band, loc, end));
    block_append(code, blocks);

    for (int row = 1; row < band->rows; row++)
        block_append(code, run_cells(band->loops[row],
                                     expr_binary_int(OP_SUB, band->width, (int64_t)row * band->lag),
                                     band->width));
}

/* Each row sets its own variables first. The last band may be short, and then runs as written. */
static void fill_band(struct stmt *bands, struct stmt *outer, struct band *band)
{
    struct stmt *whole = stmt_block(outer->loc), *plain = stmt_block(outer->loc);
    outer->lower = expr_cast_exact(outer->var->type, expr_var(bands->var));
    for (int row = 0; row < band->rows; row++) {
        struct stmt *body = stmt_clone(outer->body);
        stmt_substitute(body, outer->var, expr_binary_int(OP_ADD, outer->lower, row));
        band->loops[row] = g_ptr_array_steal_index(body->children, body->children->len - 1);
        g_ptr_array_extend(whole->children, body->children, NULL, NULL);
    }
    add_band(whole, band);
    block_append(plain, await_columns(band, outer->loc, band->width));
    block_append(plain, outer);
    struct expr *rows = expr_binary(OP_SUB, bands->upper, expr_var(bands->var));
    block_append(bands->body,
                 stmt_if(outer->loc, expr_binary_int(OP_GE, rows, band->rows), whole, plain));
    block_append(bands->body, post_columns(band, outer->loc, band->width));
}

/* Bands end in order, so one counter more than there are threads is enough. */
static void add_counters(struct pieces *pieces, struct stmt *bands, struct band *band)
{
    struct stmt *setup = stmt_block(pieces->whole->loc);
    struct expr *threads =
        expr_cast(type_index(), expr_primitive(type_int(), "weft_threads", 0, NULL));
    struct expr *slots = block_let(setup, "slots", expr_binary_int(OP_ADD, threads, 1));
    struct var *counters = progress_declare(setup, slots), *slot = var_new("slot", type_index());
    block_append(setup, stmt_for(setup->loc, slot, expr_int(type_index(), 0), slots, 1,
                                 stmt_assign(setup->loc, progress_counter(counters, expr_var(slot)),
                                             count(0))));
    FOR_EACH(struct stmt, stmt, setup->children)
        block_insert(pieces->whole, stmt_at, stmt);
    struct expr *rows_above = expr_binary(OP_SUB, expr_var(bands->var), pieces->parallel->lower);
    struct expr *number =
        block_let(bands->body, "band", expr_binary_int(OP_DIV, rows_above, band->rows));
    struct expr *own = block_let(bands->body, "own", expr_binary(OP_MOD, number, slots));
    band->own = progress_counter(counters, own);
    band->above = progress_counter(
        counters,
        block_let(bands->body, "above", expr_binary_int(OP_SUB, expr_select(own, own, slots), 1)));
    band->origin = block_let(bands->body, "origin",
                             expr_binary(OP_MUL, expr_cast(type_int64(), number), band->width));
}

/* Short bands lose more by passing rows between the caches than they gain, and stay on one core. */
static struct expr *choose_grain(const struct plan *plan, const struct stmt *parallel,
                                 const struct band *band, double cell_cycles)
{
    enum { HANDOVERS_IN_A_BAND = 250 };
    double least = HANDOVERS_IN_A_BAND * plan->target->handover_cycles / (band->rows * cell_cycles);
    return expr_select(
        expr_binary_int(OP_GE, band->width, plan->options->force ? 0 : (int64_t)least),
        expr_int(type_index(), band->rows), expr_binary(OP_SUB, parallel->upper, parallel->lower));
}

/* The inner loop, if the outer one only sets registers before it. */
static struct stmt *row_loop_of(const struct stmt *outer)
{
    FOR_EACH(struct stmt, stmt, outer->body->children) {
        if (stmt == block_last(outer->body))
            return stmt->kind == STMT_FOR && stmt->step == 1 && !stmt_contains_loop(stmt->body)
                       ? stmt
                       : NULL;
        if (stmt->kind == STMT_DECLARE
                ? !var_is_register(stmt->var)
                : stmt->kind != STMT_ASSIGN || !expr_is_register(stmt->target))
            break;
    }
    return NULL;
}

/* Whether the result is the same in any order of the cells. Equal magnitudes have equal bits. */
static bool takes_any_order(const struct region *region, const struct carry *carry)
{
    if (carry->kind != CARRY_EXTREMUM || carry->companions->len)
        return carry->kind == CARRY_REDUCTION;
    struct expr *value = ((struct stmt *)carry->stmts->pdata[0])->value;
    struct expr *defined =
        value->kind == EXPR_VAR ? g_hash_table_lookup(region->definitions, value->var) : NULL;
    value = defined ? defined : value;
    return value->type->kind == TYPE_INT ||
           (value->kind == EXPR_CALL && library_is_one_of(value->function, "fabs fabsf"));
}

static bool carries_suit(const struct region *region, const struct independence *independence)
{
    guint outliving = 0;
    g_autoptr(GPtrArray) vars = stmt_free_vars(region->tree);
    FOR_EACH(struct var, var, vars)
        outliving += g_hash_table_contains(region->assigned, var);
    FOR_EACH(struct carry, carry, independence->carries)
        if (!takes_any_order(region, carry))
            return false;
    return outliving == independence->carries->len;
}

bool plan_wavefront(struct plan *plan, struct stmt *place, const struct independence *known)
{
    struct stmt *inner = place->step == 1 && known->conflicts ? row_loop_of(place) : NULL;
    struct estimate work = cost_estimate(place);
    if (!inner || plan->target->scratchpad_bytes || plan->options->keeps_nests ||
        place->claim != CLAIM_NONE || inner->claim != CLAIM_NONE || !is_worth_sharing(plan, work) ||
        !affine_accepts(place) || dependence_test(inner)->holds)
        return false;
    struct scan scan;
    g_autoptr(Region) region = region_new(place);
    struct band band = { .rows = MIN(MAX_BAND_WEIGHT / stmt_weight(place->body), MOST_ROWS),
                         .width = loop_span(inner) };
    struct independence independence = { true, guard_new(), known->carries,
                                         .private_objects = g_ptr_array_new() };
    if (band.rows < 2 || !region_is_invariant(region, band.width) ||
        !region_is_invariant(region, place->lower) ||
        (!type_includes(type_index(), place->var->type) && place->lower->kind != EXPR_INT) ||
        !carries_suit(region, known) ||
        (plan->target->vector_bytes >= 32 && scan_split(inner, &scan)) ||
        !guard_require(independence.guard, expr_binary(OP_LT, inner->lower, inner->upper)) ||
        !guard_require(independence.guard, expr_binary_int(OP_GE, band.width, LEAST_COLUMNS)))
        return false;
    int slope = affine_row_slope(place, independence.guard);
    struct stmt *loop = stmt_clone(place);
    struct pieces pieces;
    if (slope < 0 || !pieces_build(&pieces, plan, loop, &independence))
        return false;
    band.lag = slope + 1;
    pieces.parallel->schedule = SCHEDULE_DYNAMIC;
    pieces.parallel->grain =
        choose_grain(plan, pieces.parallel, &band, MAX(cost_of_stmt(inner->body), 1));
    pieces.parallel->cycles = estimate_expr(work);
    struct stmt *bands =
        stmt_for(loop->loc, var_new("top", type_index()), expr_var(pieces.parallel->var),
                 expr_var(pieces.parallel->end), band.rows, NULL);
    add_counters(&pieces, bands, &band);
    fill_band(bands, loop, &band);
    block_append(pieces.work, bands);
    note_parallel(place, &independence);
    loop_note_transform(place, "wavefront");
    struct stmt *plain = stmt_detach(place);
    block_append(place, wrap_parallel(plan, independence.guard, work, least_shared_cycles(plan),
                                      pieces.whole, plain));
    return true;
}
