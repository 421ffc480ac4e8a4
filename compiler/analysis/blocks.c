/* The sizes of blocks of heap. */
#include "compiler/analysis/constants.h"
#include "compiler/analysis/extents.h"
#include "compiler/analysis/library.h"
#include "compiler/analysis/summary.h"

/* In terms of the variables at the call of the library, or NULL. */
static struct expr *requested_bytes(const struct stmt *call)
{
    if (!call || !library_is_one_of(call->value->function, "malloc calloc"))
        return NULL;
    struct expr *bytes = expr_int(type_int64(), 1);
    FOR_EACH(struct expr, argument, call->arguments)
        bytes = expr_binary(OP_MUL, bytes, expr_cast(type_int64(), constants_fold(argument)));
    return bytes;
}

static bool starts_known_blocks(const struct object_set *targets)
{
    return targets && !targets->unknown && !targets->inside && !pointsto_is_anywhere(targets);
}

int64_t pointsto_block_bytes(struct expr *pointer)
{
    const struct object_set *targets = pointsto_targets(pointer);
    struct expr *bytes = NULL;
    for (int i = 0; starts_known_blocks(targets) && i < targets->count; i++) {
        const struct object *block = targets->members[i];
        while (block->parent)
            block = block->parent;
        struct expr *own = requested_bytes(block->allocation);

        if (!own || own->kind != EXPR_INT || (bytes && own != bytes))
            return -1;
        bytes = own;
    }
    return bytes ? bytes->value : -1;
}

/* The statements in order, of which those before the site have all run once when it is reached. */
static void add_straight_line(GPtrArray *line, struct stmt *stmt, const struct stmt *site)
{
    if (stmt->kind != STMT_BLOCK || (stmt_jumps_to(stmt, stmt) && !stmt_contains(stmt, site)))
        g_ptr_array_add(line, stmt);
    else
        FOR_EACH(struct stmt, child, stmt->children)
            add_straight_line(line, child, site);
}

/* The place of the last statement that may set a variable; -1 for none. */
static int last_setter(const GPtrArray *line, const struct var *var)
{
    int at = (int)line->len - 1;
    while (at >= 0 && !stmt_assigns(line->pdata[at], var))
        at--;
    return at;
}

struct settling {
    const GPtrArray *line;
    guint at, end;
};

static bool may_change_later(struct expr *expr, void *data)
{
    const struct settling *settling = data;
    for (guint at = settling->at; expr_is_lvalue(expr) && at < settling->end; at++)
        if (tree_may_change(settling->line->pdata[at], expr))
            return true;
    return false;
}

static bool is_unsettled_in_wrapper(struct expr *expr, void *data)
{
    const struct function *wrapper = data;
    return expr_is_lvalue(expr) &&
           (!expr_is_register(expr) || !g_ptr_array_find(wrapper->parameters, expr->var, NULL) ||
            stmt_assigns(wrapper->body, expr->var));
}

static struct expr *bytes_of_call(const struct stmt *call, const struct object *block)
{
    struct function *callee = call->value->function;
    if (!callee->body)
        return requested_bytes(call);
    struct expr *inner = block->parent ? requested_bytes(block->parent->allocation) : NULL;
    return inner && !expr_any(inner, is_unsettled_in_wrapper, callee) &&
                   call->arguments->len == callee->parameters->len
               ? constants_fold(expr_at_call(inner, call))
               : NULL;
}

/* The places in the line, from `first` to `last`, that a site takes up or lies in. */
static bool find_site(const GPtrArray *line, struct stmt *site, int *first, int *last)
{
    *first = *last = -1;
    FOR_EACH(struct stmt, stmt, line)
        if (stmt_contains(stmt, site) || stmt_contains(site, stmt)) {
            *first = *first < 0 ? (int)stmt_at : *first;
            *last = (int)stmt_at;
        }
    return *first >= 0;
}

struct expr *pointsto_block_size(struct expr *pointer, const struct function *function,
                                 struct stmt *site)
{
    const struct object_set *targets = pointsto_targets(pointer);
    if (!starts_known_blocks(targets) || targets->count != 1 || !expr_is_register(pointer) ||
        function->summary->has_opaque)
        return NULL;
    g_autoptr(GPtrArray) line = g_ptr_array_new();
    add_straight_line(line, function->body, site);
    int first, last;
    if (!find_site(line, site, &first, &last))
        return NULL;
    g_ptr_array_set_size(line, last + 1);
    int set = last_setter(line, pointer->var);
    const struct stmt *copy = set >= 0 && set < first ? line->pdata[set] : NULL;
    if (!copy || copy->kind != STMT_ASSIGN || !expr_is_register(expr_uncast_pointer(copy->value)))
        return NULL;
    int made = last_setter(line, expr_uncast_pointer(copy->value)->var);
    const struct stmt *call = made >= 0 && made < set ? line->pdata[made] : NULL;
    struct expr *bytes =
        call && stmt_allocates(call) ? bytes_of_call(call, targets->members[0]) : NULL;
    struct settling settling = { line, (guint)made, line->len };
    return bytes && !expr_any(bytes, may_change_later, &settling) ? bytes : NULL;
}
