/* The last work on a staged piece, on the loops that transfer nothing: vectors, and exact results
 * from a double unit that errs on rare operands. Such a loop is tried on the unit, and if that has
 * erred, what the loop changed is put back and it runs again carefully:
 *
 *     if (!weft_was_careful()) {
 *         save; loop;
 *         if (weft_unit_has_erred()) restore;
 *     }
 *     if (weft_was_careful()) careful loop;
 *
 * A loop that changes more than can be saved is cut into stretches. */
#include "compiler/analysis/pointsto.h"
#include "compiler/lanes/lanes.h"
#include "compiler/plan/cost.h"
#include "compiler/scratchpad/registers.h"
#include "compiler/scratchpad/stager.h"

enum { LONGEST_STRETCH = 1 << 16, SPINS_BETWEEN_CHECKS = 1024, QUADWORD = 16 };

/* For one loop. A C compiler takes many seconds over more, and the loops inside can be tried. */
enum { MOST_VECTOR_CODE_BYTES = 20 * 1024 };

bool expr_is_vector(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return expr->type->kind == TYPE_VECTOR;
}

static bool is_self_contained_loop(struct stmt *stmt)
{
    return stmt_is_loop(stmt) && !stmt_contains_kind(stmt, STMT_EVALUATE) && !stmt_jumps_out(stmt);
}

/* The report's notes on loops go to copies, until the trial is accepted. */
static bool detach_origin(struct stmt *stmt, void *originals)
{
    if (stmt->origin) {
        struct source_loop *copy = arena_copy(stmt->origin, sizeof *copy);
        copy->transforms = g_ptr_array_new();
        g_hash_table_insert(originals, copy, stmt->origin);
        stmt->origin = copy;
    }
    return false;
}

static void pass_notes(void *copy, void *original, G_GNUC_UNUSED void *data)
{
    FOR_EACH(char, transform, ((struct source_loop *)copy)->transforms)
        loop_note_transform(&(struct stmt){ .origin = original }, transform);
}

/* For code that would gain little from growing. */
static bool forbid_unrolling(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    enum { SMALL_WEIGHT = 60 };
    bool is_short =
        stmt->kind == STMT_FOR && stmt->upper->kind == EXPR_INT && cost_trips(stmt) <= 8;
    if (stmt->kind == STMT_FOR && !stmt->pragma && !is_short && stmt_weight(stmt) > SMALL_WEIGHT)
        stmt->pragma = "vectorize(disable) unroll(disable)";
    return false;
}

static bool try_vectors(struct stager *stager, struct stmt *loop)
{
    struct stmt *trial = stmt_block(loop->loc);
    g_autoptr(GHashTable) originals = g_hash_table_new(NULL, NULL);
    block_append(trial, stmt_clone(loop));
    stmt_any(trial, detach_origin, originals);
    if (!lanes_plan(stager->plan, trial) && !stmt_any_expr(trial, expr_is_vector, NULL))
        return false;
    int64_t more_data = MAX(0, stmt_stack_bytes(trial) - stmt_stack_bytes(loop));
    stager_make_exact(stager, trial, false);
    const char *why_not = registers_split(trial);
    if (stmt_any_expr(trial, expr_is_vector, NULL))
        stmt_any(trial, forbid_unrolling, NULL);
    int64_t more_code = stager_code_bytes(trial) - stager_code_bytes(loop);
    /* Other kernels want to be in the same program. */
    if (!why_not &&
        (more_code > MOST_VECTOR_CODE_BYTES || 2 * more_code + more_data > stager->spare_bytes))
        why_not = "its vector code does not fit the local store";
    if (why_not && plan_dumps(stager->plan, "lanes"))
        g_printerr("lanes: %s:%d: %s\n", loop->loc.file, loop->loc.line, why_not);
    if (why_not)
        return false;
    stager->spare_bytes -= more_code + more_data;
    stager->private_bytes += more_data;
    g_hash_table_foreach(originals, pass_notes, NULL);
    *loop = *trial;
    return true;
}

static void make_fast(struct stager *stager, struct stmt *tree, bool is_likely)
{
    is_likely &= !g_hash_table_contains(stager->fallbacks, tree);
    if (is_likely && stager->machine->vectorizes && is_self_contained_loop(tree) &&
        !stmt_any_expr(tree, expr_is_primitive, NULL) && try_vectors(stager, tree))
        return;
    stager_make_own_exact(stager, tree, false);
    FOR_EACH_STMT(child, tree)
        make_fast(stager, child, is_likely);
}

/* The larger comes out of the room that the code leaves, which is seldom much more. */
static const int UNDO_ROOM[UNDO_SIZES] = { UNDO_BYTES, 2 * UNDO_BYTES };

/* Memory that has to be saved. */
struct span {
    struct expr *base;
    struct bounds bytes;
};

struct attempt {
    struct stmt *loop; /* cut to `count` iterations from `first`, if those are not NULL */
    struct var *first, *count;
    GPtrArray *spans, *conditions;
    struct poly *bytes; /* of all spans */
    enum undo_size room;
};

static bool is_unsteady(struct expr *expr, void *region)
{
    return expr_reads_memory(expr) ||
           expr_any(expr, expr_is_var_in, ((const struct region *)region)->assigned);
}

/* Whether a second run writes the same bytes, and finds none of the first run's in what it reads.
 */
static bool is_repeatable(struct region *region, const struct access *write)
{
    if (!write->certain || !write->address.offset || is_unsteady(write->address.base, region) ||
        poly_any_atom(write->address.offset, is_unsteady, region))
        return false;
    for (const struct scope *scope = write->scope; scope; scope = scope->outer)
        if (is_unsteady(scope->stmt->lower, region) || is_unsteady(scope->stmt->upper, region))
            return false;
    FOR_EACH(struct access, read, region->accesses)
        if (!read->is_write &&
            pointsto_overlap(pointsto_storage(read->lvalue), pointsto_storage(write->lvalue)))
            return false;
    return true;
}

static bool add_span(struct attempt *attempt, const struct region *region,
                     const struct access *write)
{
    const struct var *object = write->address.object;
    struct bounds bytes = { NULL, NULL };
    if (write->address.offset)
        bytes = region_footprint(region, write, attempt->conditions);
    if (object && (!bytes.low || !bytes.high || object->type->size <= UNDO_BYTES / 16 ||
                   poly_range(poly_sub(bytes.high, bytes.low)).low >= object->type->size))
        bytes = (struct bounds){ poly_constant(0), poly_constant(object->type->size - 1) };
    FOR_EACH(struct span, span, attempt->spans)
        if (span->base == write->address.base &&
            poly_is_constant(poly_sub(span->bytes.low, bytes.low), NULL)) {
            span->bytes = bounds_union(span->bytes, bytes);
            return span->bytes.high != NULL;
        }
    g_ptr_array_add(attempt->spans,
                    arena_copy(&(struct span){ write->address.base, bytes }, sizeof(struct span)));
    return bytes.low && bytes.high && region_is_invariant(region, write->address.base);
}

static struct poly *span_bytes(const struct span *span)
{
    return bounds_extent(span->bytes);
}

/* False unless the spans are sure to fit: of the whole loop, or of one iteration if it is cut. */
static bool find_spans(struct attempt *attempt)
{
    g_autoptr(Region) region = region_new(attempt->loop);
    attempt->spans = g_ptr_array_new();
    attempt->conditions = g_ptr_array_new();
    attempt->bytes = poly_constant(0);
    FOR_EACH(struct access, access, region->accesses)
        if (access->is_write && !access->is_own && !is_repeatable(region, access) &&
            !add_span(attempt, region, access))
            return false;
    FOR_EACH(struct span, span, attempt->spans) {
        attempt->bytes = poly_add(attempt->bytes, span_bytes(span));
        g_ptr_array_add(attempt->conditions, span_bytes(span));
    }
    if (!attempt->bytes)
        return false;
    struct expr *least = poly_to_expr(attempt->bytes, type_int64());
    if (attempt->count)
        least = expr_substitute(least, attempt->count, expr_int(attempt->count->type, 1));
    int64_t bytes;
    return poly_is_constant(poly_from_expr(least, NULL), &bytes) &&
           bytes <= UNDO_ROOM[attempt->room];
}

static bool find_spans_of_stretch(struct attempt *attempt)
{
    struct stmt *loop = attempt->loop;
    if (!loop_can_be_cut(loop))
        return false;
    attempt->first = var_new("from", loop->var->type);
    attempt->count = var_new("stretch", loop->var->type);
    attempt->count->likely = expr_int(loop->var->type, (int64_t)cost_trips(loop));
    attempt->loop = loop_cut(loop, attempt->first, attempt->count);
    return find_spans(attempt);
}

/* The last resort of an innermost loop that scatters over a table, if it is long enough to repay
 * saving all of that. */
static bool find_large_spans(const struct stager *stager, struct attempt *attempt,
                             struct stmt *loop)
{
    enum { SAVED_BYTES_FOR_EACH_TRIP = 128 };
    *attempt = (struct attempt){ .loop = loop, .room = UNDO_LARGE };
    return (stager->undo[UNDO_LARGE] || stager->spare_bytes > UNDO_ROOM[UNDO_LARGE]) &&
           !stmt_contains_loop(loop->body) &&
           stager_trips(stager, loop) * SAVED_BYTES_FOR_EACH_TRIP > UNDO_ROOM[UNDO_LARGE] &&
           find_spans(attempt);
}

static struct expr *spans_fit(const struct attempt *attempt)
{
    struct expr *fits = expr_binary_int(OP_LE, poly_to_expr(attempt->bytes, type_int64()),
                                        UNDO_ROOM[attempt->room]);
    FOR_EACH(struct poly, condition, attempt->conditions)
        if (poly_range(condition).low < 0)
            fits = expr_binary(OP_AND, fits,
                               expr_binary_int(OP_GE, poly_to_expr(condition, type_int64()), 0));
    return fits;
}

static void save_spans(struct stager *stager, const struct attempt *attempt, struct stmt *save,
                       struct stmt *restore)
{
    struct poly *used = poly_constant(0);
    struct var **undo = &stager->undo[attempt->room];
    FOR_EACH(struct span, span, attempt->spans) {
        if (!*undo) {
            *undo = var_new("undo", type_array(type_byte(), UNDO_ROOM[attempt->room]));
            (*undo)->align = QUADWORD;
            stager->private_bytes += (*undo)->type->size;
            stager->spare_bytes -= attempt->room == UNDO_LARGE ? (*undo)->type->size : 0;
        }
        struct expr *copy =
            expr_address(expr_index(expr_var(*undo), poly_to_expr(used, type_int())));
        struct expr *place = expr_advance(expr_cast(type_pointer(type_byte()), span->base),
                                          poly_to_expr(span->bytes.low, type_int()));
        struct expr *bytes = poly_to_expr(span_bytes(span), type_int());
        EMIT(save, "weft_copy", copy, place, bytes);
        EMIT(restore, "weft_copy", place, copy, bytes);
        used = poly_add(used, span_bytes(span));
    }
}

static struct expr *flag(const char *name)
{
    return expr_primitive(type_int(), name, 0, NULL);
}

/* On wrong values a loop might never end, so now and then it looks at the flag. */
static void bound_spins(struct stmt *tree, struct stmt *exit, struct expr *spins)
{
    FOR_EACH_STMT(child, tree)
        bound_spins(child, exit, spins);
    if (tree->kind != STMT_WHILE)
        return;
    struct expr *is_due =
        expr_unary(OP_NOT, expr_binary_int(OP_AND, spins, SPINS_BETWEEN_CHECKS - 1));
    struct expr *gives_up = expr_binary(
        OP_LOGICAL_AND, PRIMITIVE(type_int(), "weft_rarely", is_due), flag("weft_unit_has_erred"));
    block_insert(tree->body, 0, stmt_if(tree->loc, gives_up, stmt_leave(tree->loc, exit), NULL));
    block_insert(tree->body, 0, stmt_assign(tree->loc, spins, expr_binary_int(OP_ADD, spins, 1)));
}

/* A compiler could put off a store to memory that only it knows of until after the flag is read. */
static void finish_stores(struct stmt *loop, struct stmt *finish)
{
    g_autoptr(Region) region = region_new(loop);
    g_autoptr(GHashTable) bases = g_hash_table_new(NULL, NULL);
    FOR_EACH(struct access, access, region->accesses)
        if (access->is_write && !access->is_own &&
            region_is_invariant(region, access->address.base) &&
            g_hash_table_add(bases, access->address.base))
            EMIT(finish, "weft_finish", access->address.base);
}

static void try_then_repeat(struct stager *stager, const struct attempt *attempt,
                            struct stmt *block, bool is_likely)
{
    struct srcloc loc = block->loc;
    struct stmt *loop = attempt->loop, *careful = stmt_clone(loop);
    struct stmt *trial = stmt_block(loc), *fast = stmt_block(loc), *finish = stmt_block(loc);
    struct stmt *restore = stmt_block(loc);
    g_autoptr(GPtrArray) vars = stmt_free_vars(loop);
    FOR_EACH(struct var, var, vars)
        if (var_is_register(var) && stmt_assigns(loop, var)) {
            struct expr *before =
                block_let(trial, arena_printf("%s_before", var->name), expr_var(var));
            block_append(restore, stmt_assign(loc, expr_var(var), before));
            EMIT(finish, "weft_finish", expr_var(var));
        }
    finish_stores(loop, finish);
    save_spans(stager, attempt, trial, restore);
    trial_guard(loop);
    make_fast(stager, loop, is_likely);
    if (stmt_contains_kind(loop, STMT_WHILE))
        bound_spins(loop, fast, block_let(fast, "spins", expr_int(type_integer(4, false), 0)));
    block_append(fast, loop);
    block_append(fast, finish);
    block_append(trial, fast);
    struct expr *has_erred = block_let(trial, "has_erred", int_constant(0));
    block_append(trial, stmt_evaluate(loc, has_erred, flag("weft_unit_has_erred")));
    block_append(trial,
                 stmt_if(loc, PRIMITIVE(type_int(), "weft_rarely", has_erred), restore, NULL));

    struct expr *skips =
        expr_binary(OP_OR, flag("weft_was_careful"), expr_unary(OP_NOT, spans_fit(attempt)));
    stager_make_exact(stager, careful, true);
    stmt_any(careful, forbid_unrolling, NULL);
    g_ptr_array_add(stager->staging->rare_loops, careful);
    block_append(block, stmt_if(loc, expr_unary(OP_NOT, skips), trial, NULL));
    block_append(block, stmt_if(loc, PRIMITIVE(type_int(), "weft_rarely", skips), careful, NULL));
}

/* Gives the block for one stretch, which is as long as can be saved. */
static struct stmt *open_stretches(const struct attempt *attempt, const struct stmt *loop,
                                   struct stmt *block)
{
    struct srcloc loc = block->loc;
    struct expr *first = expr_var(attempt->first), *count = expr_var(attempt->count);
    struct expr *left = block_let(block, "left", loop_trips(loop, loop->lower));
    struct stmt *each = stmt_while(loc, left, NULL), *stretch = stmt_block(loc);
    struct expr *done = block_let(block, "done", expr_cast(left->type, loop->lower));
    block_append(block, each);
    block_append(each->body, stmt_declare(loc, attempt->first));
    block_append(each->body, stmt_assign(loc, first, done));
    block_append(each->body, stmt_declare(loc, attempt->count));
    block_append(each->body,
                 stmt_assign(loc, count, expr_binary_int(OP_MIN, left, LONGEST_STRETCH)));
    struct expr *is_too_long = expr_binary(OP_LOGICAL_AND, expr_binary_int(OP_GT, count, 1),
                                           expr_unary(OP_NOT, spans_fit(attempt)));
    block_append(
        each->body,
        stmt_while(loc, is_too_long, stmt_assign(loc, count, expr_binary_int(OP_SHR, count, 1))));
    block_append(each->body, stretch);
    count = expr_cast(left->type, count);
    block_append(each->body, stmt_assign(loc, left, expr_binary(OP_SUB, left, count)));
    block_append(each->body, stmt_assign(loc, done,
                                         expr_binary(OP_ADD, done,
                                                     expr_binary_int(OP_MUL, count, loop->step))));
    return stretch;
}

/* An idiom reads memory that neither the spans nor the guards know of. */
static bool is_idiom(struct expr *expr, void *data)
{
    return expr_is_primitive(expr, data) && !expr_is_cached_load(expr);
}

static bool try_attempt(struct stager *stager, struct stmt *site, bool is_likely)
{
    struct attempt attempt = { .loop = site };
    if (stmt_any_expr(site, is_idiom, NULL) ||
        (!find_spans(&attempt) && !find_spans_of_stretch(&attempt) &&
         !find_large_spans(stager, &attempt, site)))
        return false;
    struct stmt *loop = stmt_detach(site);
    if (!attempt.count)
        attempt.loop = loop;
    stager->spare_bytes -= stager_code_bytes(loop) / 2;
    try_then_repeat(stager, &attempt, attempt.count ? open_stretches(&attempt, loop, site) : site,
                    is_likely);
    return true;
}

static void finish_tree(struct stager *stager, struct stmt *tree, bool is_likely)
{
    is_likely &= !g_hash_table_contains(stager->fallbacks, tree);
    if (!stager_may_err(stager, tree)) {
        make_fast(stager, tree, is_likely);
    } else if (!is_self_contained_loop(tree) || !try_attempt(stager, tree, is_likely)) {
        stager_make_own_exact(stager, tree, true);
        FOR_EACH_STMT(child, tree)
            finish_tree(stager, child, is_likely);
    }
}

void stager_finish_loops(struct stager *stager)
{
    struct stmt *body = stager->staging->body;
    finish_tree(stager, body, true);
    for (enum undo_size size = 0; size < UNDO_SIZES; size++)
        if (stager->undo[size])
            block_insert(body, 0, stmt_declare(body->loc, stager->undo[size]));
}
