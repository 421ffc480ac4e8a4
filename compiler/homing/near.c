/* What one thread has to itself is homed near it: the heap blocks that never leave a piece, private
 * copies of arrays, and copies of tables that one tile would otherwise serve to all. */
#include "compiler/analysis/library.h"
#include "compiler/analysis/summary.h"
#include "compiler/homing/uses.h"

struct nearing {
    const struct region *region;
    const struct object_set *blocks; /* that have been moved */
};

struct release_search {
    const struct object_set *blocks;
    GHashTable *seen; /* functions */
    bool is_in_callee;
};

/* Whether the blocks may reach the allocator other than by a free() in the piece's own text. */
static bool may_release(struct stmt *stmt, void *data)
{
    struct release_search *search = data;
    if (stmt->kind != STMT_CALL)
        return stmt->kind == STMT_OPAQUE;
    if (stmt->value->kind != EXPR_FUNCTION)
        return true;
    struct function *callee = stmt->value->function;
    if (callee->body) {
        struct release_search inside = { search->blocks, search->seen, true };
        return g_hash_table_add(search->seen, callee) &&
               stmt_any(callee->body, may_release, &inside);
    }
    bool is_harmless = stmt_calls_library(stmt, "free")
                           ? !search->is_in_callee
                           : library_lookup(callee) && !stmt_calls_library(stmt, "realloc");
    FOR_EACH(struct expr, argument, stmt->arguments)
        if (!is_harmless && pointsto_overlap(pointsto_targets(argument), search->blocks))
            return true;
    return false;
}

static void call_instead(struct stmt *call)
{
    *call = *stmt_evaluate(call->loc, call->target,
                           expr_primitive(call->value->function->type->element,
                                          arena_printf("weft_near_%s", call->value->function->name),
                                          (int)call->arguments->len,
                                          (struct expr **)call->arguments->pdata));
}

static bool move_allocation(struct stmt *stmt, void *data)
{
    struct nearing *nearing = data;
    if (!stmt_calls_library(stmt, "malloc calloc") || !stmt->target)
        return false;
    const struct object_set *blocks = pointsto_targets(stmt->target);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    if (!blocks || !region_owns(nearing->region, blocks) ||
        stmt_any(nearing->region->tree, may_release,
                 &(struct release_search){ blocks, seen, false }))
        return false;
    call_instead(stmt);
    nearing->blocks = objects_union(nearing->blocks, blocks);
    return false;
}

static bool move_release(struct stmt *stmt, void *data)
{
    const struct nearing *nearing = data;
    if (stmt_calls_library(stmt, "free") && stmt->arguments->len == 1 &&
        pointsto_overlap(pointsto_targets(stmt->arguments->pdata[0]), nearing->blocks))
        call_instead(stmt);
    return false;
}

static void move_blocks(const struct uses *uses, const struct sharing *sharing)
{
    struct nearing nearing = { sharing->region, NULL };
    stmt_any(sharing->parallel->body, move_allocation, &nearing);
    if (!nearing.blocks)
        return;
    stmt_any(sharing->parallel->body, move_release, &nearing);
    const char *reason = "no block leaves the thread that allocates it";
    int borrowed = uses->tiles / uses->plan->target->cores - 1;
    if (borrowed > 0)
        reason = arena_printf("%s; past one page, each thread borrows the caches of up to %d idle "
                              "tiles",
                              reason, borrowed);
    uses_decide(uses, nearing.blocks, "local", reason);
}

static bool note_private(struct stmt *stmt, void *uses)
{
    if (stmt->kind == STMT_DECLARE && stmt->var->source &&
        stmt->var->source->storage != STORAGE_LOCAL)
        uses_decide(uses, pointsto_storage(expr_var(stmt->var)), "local",
                    "each thread works on a copy of its own, on its stack");
    return false;
}

static bool takes_address(struct expr *expr, void *var)
{
    return expr->kind == EXPR_ADDRESS && expr_root_var(expr->operands[0]) == var;
}

/* Of the arrays that the loop sweeps, on one core. */
static double streamed_bytes(const struct uses *uses, const struct sharing *sharing)
{
    const struct stmt *parallel = sharing->parallel;
    struct poly *span = poly_sub(poly_modular(parallel->upper), poly_modular(parallel->lower));
    double bytes = 0;
    FOR_EACH(struct sweep, sweep, sharing->sweeps)
        if (sweep->stride && span)
            bytes += poly_likely_value(sweep->stride, LIKELY_SIZE) *
                     poly_likely_value(span, LIKELY_SIZE);
    return bytes / uses->plan->target->cores;
}

/* Any tile may keep a copy of a line that it only reads, so a table is fetched again only if other
 * data pushes it out. That is cheap from hashed homes, and dear from the one that a stack has. */
static bool pays_to_copy(const struct uses *uses, const struct sharing *sharing,
                         const struct sweep *sweep, struct var *table)
{
    enum { LEAST_TURNOVERS = 2 };
    const struct target *target = uses->plan->target;
    return table->storage == STORAGE_LOCAL && table->type->kind == TYPE_ARRAY && !sweep->stride &&
           table->type->size > 0 && table->type->size <= target->l2_bytes / 2 &&
           target->cores >= CROWD &&
           streamed_bytes(uses, sharing) >= (double)(LEAST_TURNOVERS * target->l2_bytes);
}

static void copy_tables(const struct uses *uses, const struct sharing *sharing)
{
    struct stmt *body = sharing->parallel->body;
    FOR_EACH(struct sweep, sweep, sharing->sweeps) {
        struct var *table = address_of_pointer(sweep->base, NULL).object;
        if (!table || !pays_to_copy(uses, sharing, sweep, table) ||
            tree_may_change(body, expr_var(table)) || stmt_any_expr(body, takes_address, table))
            continue;
        struct type *pointer = type_pointer(table->type);
        struct var *own = var_new(table->name, pointer);
        stmt_substitute(body, table, expr_deref(expr_var(own)));
        block_insert(body, 0, stmt_declare(body->loc, own));
        block_insert(
            body, 1,
            stmt_evaluate(body->loc, expr_var(own),
                          PRIMITIVE(pointer, "weft_near_table", expr_address(expr_var(table)),
                                    expr_int(type_index(), table->type->size))));
        uses_decide(uses, sweep->objects, "copied",
                    "all threads read it from one tile's stack, while other data keeps pushing it "
                    "out of their caches");
    }
}

void near_plan(const struct uses *uses, struct sharing *sharing)
{
    stmt_any(sharing->parallel->body, note_private, (void *)uses);
    copy_tables(uses, sharing);
    move_blocks(uses, sharing);
}
