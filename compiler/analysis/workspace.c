/* Workspaces: arrays that iterations fill only in part, such as a queue or a heap. One can be
 * private if nothing outside the loop reads it, and each iteration reads only within the prefix
 * that it has written. A variable added to the iteration follows the length of that prefix. */
#include "compiler/analysis/iterations.h"
#include "compiler/analysis/library.h"
#include "compiler/analysis/readers.h"
#include "compiler/analysis/relations.h"
#include "compiler/analysis/summary.h"
#include "compiler/ir/print.h"

enum { MAX_WEIGHT = 1500, MAX_SEARCHES = 200 };

/* Whether one path of calls, all by name, leads to the function. */
static bool has_one_path(const struct function *function)
{
    const struct function *user = NULL;
    FOR_EACH(struct function, other, summarized_program()->functions) {
        if (!other->body || !stmt_any_expr(other->body, expr_is_function, (void *)function))
            continue;
        if (user || stmt_count_calls(other->body, function, NULL) != 1)
            return false;
        user = other;
    }
    return !user || (!function->escapes && !function->summary->is_recursive && has_one_path(user));
}

static bool find_original(struct stmt *stmt, void *data)
{
    struct stmt **loop = data;
    bool is_found = stmt->origin == (*loop)->origin;
    *loop = is_found ? stmt : *loop;
    return is_found;
}

static bool may_repeat(struct stmt *stmt, void *part)
{
    return stmt != part && (stmt_is_loop(stmt) || stmt->kind == STMT_OPAQUE) &&
           stmt_contains(stmt, part);
}

/* In a whole run of the program. The function must have one path. */
static bool runs_at_most_once(const struct function *function, struct stmt *part)
{
    if (stmt_any(function->body, may_repeat, part))
        return false;
    struct stmt *call;
    FOR_EACH(struct function, caller, summarized_program()->functions)
        if (caller->body && stmt_count_calls(caller->body, function, &call))
            return runs_at_most_once(caller, call);
    return g_str_equal(function->name, "main");
}

static bool may_run_again(struct stmt *loop)
{
    const struct function *function = loop->origin->function;
    return !stmt_any(function->body, find_original, &loop) || !has_one_path(function) ||
           !runs_at_most_once(function, loop);
}

/* What is proved of an inlined copy of a loop need not hold where the loop is reached otherwise. */
static bool is_read_elsewhere(struct stmt *loop, struct expr *lvalue)
{
    static int searches;
    struct stmt *original = loop;
    return ++searches > MAX_SEARCHES ||
           !stmt_any(loop->origin->function->body, find_original, &original) ||
           (loop->is_inlined && !has_one_path(loop->origin->function)) ||
           is_read_outside(summarized_program(), original, lvalue);
}

struct prefix {
    struct poly *element; /* bytes */
    struct expr *filled;  /* elements */
};

/* The elements [first, end) of an access, or NULLs. */
static struct bounds elements_of(const struct prefix *prefix, const struct access *access)
{
    struct poly *first = poly_divide(access->address.offset, prefix->element);
    struct poly *end = poly_add(first, poly_divide(access->size, prefix->element));
    return end ? (struct bounds){ first, end } : (struct bounds){ NULL, NULL };
}

static struct expr *number(const struct poly *value)
{
    return poly_to_expr(value, type_int64());
}

static bool writes_in_full(const struct access *access)
{
    struct expr *lvalue = access->lvalue;
    if (access->stmt->kind == STMT_CALL)
        return library_is_one_of(access->stmt->value->function, "memset memcpy memmove");
    return lvalue->kind != EXPR_MEMBER || !lvalue->field->width_bits;
}

static void follow_write(const struct prefix *prefix, const struct access *write)
{
    struct bounds written = elements_of(prefix, write);
    if (!written.low || !writes_in_full(write) || expr_reads_memory(number(written.high)) ||
        expr_reads_memory(number(written.low)))
        return;
    struct expr *extends =
        expr_binary(OP_LOGICAL_AND, expr_binary(OP_LE, number(written.low), prefix->filled),
                    expr_binary(OP_GT, number(written.high), prefix->filled));
    FOR_EACH(struct poly, need, write->assumptions)
        extends = expr_binary(OP_LOGICAL_AND, extends, expr_binary_int(OP_GE, number(need), 0));
    struct stmt *block = write->stmt, *moved = stmt_detach(block);
    block_append(block, moved);
    block_append(block,
                 stmt_if(block->loc, extends,
                         stmt_assign(block->loc, prefix->filled, number(written.high)), NULL));
}

static bool is_in_prefix(Relations *relations, const struct prefix *prefix,
                         const struct access *read, int first, const struct poly *whole)
{
    struct expr *count = number(poly_divide(whole, prefix->element));
    if (first == 0 && count &&
        relations_imply(relations, read->stmt, NULL, expr_binary(OP_GE, prefix->filled, count)))
        return true;
    struct poly *start = read->address.offset, *end = poly_add(start, read->size);
    int64_t size = poly_constant_part(prefix->element);
    if (!end)
        return false;
    struct expr *holds =
        expr_binary(OP_LE, number(end), expr_binary_int(OP_MUL, prefix->filled, size));
    /* No valid subscript is negative. */
    if (first > 0)
        holds = condition_and(holds, expr_binary_int(OP_GE, number(start), first * size));
    FOR_EACH(struct poly, need, read->assumptions)
        holds = condition_and(holds, expr_binary_int(OP_GE, number(need), 0));
    return relations_imply(relations, read->stmt, read->lvalue, holds);
}

/* `first` is the lowest element in use: a heap may start at 1. */
static bool reads_own_prefix(const struct stmt *loop, const struct array *array, int first,
                             const struct poly *whole)
{
    struct stmt *iteration = stmt_block(loop->loc);
    struct prefix prefix = { NULL, block_let(iteration, "filled", expr_int(type_int64(), first)) };
    block_append(iteration, stmt_clone(loop->body));
    g_autoptr(Region) region = region_new(iteration);
    FOR_EACH(struct access, access, array->accesses)
        if (access->is_write && access->stmt->kind == STMT_ASSIGN && !prefix.element)
            prefix.element = access->size;
    if (!prefix.element || !prefix.element->count)
        return false;
    struct expr *subject = prefix.filled;
    FOR_EACH(struct access, access, region->accesses) {
        struct expr *offset =
            access->address.base == array->base ? number(access->address.offset) : NULL;
        if (offset && !expr_reads_memory(offset))
            subject = expr_binary(OP_OR, subject, offset);
        if (offset && access->is_write)
            follow_write(&prefix, access);
    }
    g_autoptr(Relations) relations = relations_new(iteration, subject);
    FOR_EACH(struct access, access, region->accesses)
        if (access->address.base == array->base && !access->is_write &&
            !is_in_prefix(relations, &prefix, access, first, whole))
            return false;
    return true;
}

static bool is_used_otherwise(const struct region *region, const struct array *array)
{
    const struct object_set *storage = pointsto_targets(array->base);
    FOR_EACH(struct access, access, region->accesses)
        if (access->address.base != array->base &&
            pointsto_overlap(pointsto_storage(access->lvalue), storage))
            return true;
    FOR_EACH(struct stmt, call, region->calls)
        if (summary_of_call(call).unbounded ||
            pointsto_overlap(summary_of_call(call).reads, storage))
            return true;
    return false;
}

bool is_workspace(struct guard *guard, const struct region *region, const struct array *array,
                  struct bounds *bytes)
{
    struct stmt *loop = region->tree;
    const struct access *first = array->accesses->pdata[0];
    bool is_read = false;
    FOR_EACH(struct access, access, array->accesses)
        is_read |= !access->is_write;
    if (!loop->origin || loop->is_stage || !first->is_write || !is_read ||
        !stmt_contains_loop(loop->body) || stmt_weight(loop) > MAX_WEIGHT ||
        is_used_otherwise(region, array))
        return false;
    struct poly *whole = array_whole_bytes(array);
    if (!poly_plus(whole, -1) || is_read_elsewhere(loop, first->lvalue))
        return false;
    *bytes = (struct bounds){ poly_constant(0), poly_plus(whole, -1) };
    struct expr *is_filled = array_is_filled_first(region, array);
    if (is_filled && expr_is_int(is_filled, 1))
        return true;
    /* The planners test a loop several times. */
    static GHashTable *refused;
    refused = refused ? refused : g_hash_table_new(NULL, NULL);
    const char *key =
        g_intern_string(arena_printf("%p %s", (void *)loop->origin, expr_text(array->base)));
    bool holds = !g_hash_table_contains(refused, key) && (reads_own_prefix(loop, array, 0, whole) ||
                                                          reads_own_prefix(loop, array, 1, whole));
    if (!holds)
        g_hash_table_add(refused, (char *)key);
    /* A later run that failed the guard would read what this one had left in its copies. */
    return holds || (is_filled && !may_run_again(loop) && guard_require(guard, is_filled));
}
