/* Library calls and arrays of variable length, which a scratchpad core can do without. */
#include "compiler/analysis/library.h"
#include "compiler/analysis/pointsto.h"
#include "compiler/scratchpad/stager.h"

static struct expr *as_bytes(struct expr *pointer)
{
    return expr_cast(type_pointer(type_byte()), pointer);
}

/* for (i = 0; i < count; i++) to[i] = from[i], or = from if that is no pointer. */
static void append_fill(struct stmt *block, struct expr *to, struct expr *from, struct expr *count)
{
    struct var *at = var_new("byte", type_index());
    if (from->type->kind == TYPE_POINTER)
        from = expr_index(as_bytes(from), expr_var(at));
    block_append(block,
                 stmt_for(block->loc, at, int_constant(0), count, 1,
                          stmt_assign(block->loc, expr_index(as_bytes(to), expr_var(at)), from)));
}

/* Leaves a block in the call's place, which loads its arguments. Gives the call. */
static struct stmt *open_call(struct stmt *block)
{
    struct stmt *call = stmt_detach(block);
    FOR_EACH(struct expr, given, call->arguments) {
        if (!expr_reads_memory(given))
            continue;
        struct expr *loaded = block_let(block, "argument", given);
        pointsto_adopt(loaded->var, given);
        call->arguments->pdata[given_at] = loaded;
    }
    return call;
}

static void expand_fill(struct stmt *block)
{
    struct expr **arguments = (struct expr **)open_call(block)->arguments->pdata;
    append_fill(block, arguments[0], arguments[1], arguments[2]);
}

static struct expr *byte_at(struct expr *string, struct expr *at)
{
    return expr_cast(type_int(), expr_index(as_bytes(string), at));
}

static struct expr *both(struct expr *first, struct expr *second)
{
    return first && second ? expr_binary(OP_LOGICAL_AND, first, second) : first ? first : second;
}

static const char COMPARISONS[] = "strcmp strncmp memcmp";

static bool is_scan(const struct stager *stager, const struct stmt *call)
{
    static const char *const BY_ARGUMENTS[] = { "strlen", "strcpy strcmp strchr",
                                                "strncmp memcmp memchr" };
    if (stmt_calls_library(call, COMPARISONS) && call->target &&
        !only_sign_is_used(stager->staging->body, call->target))
        return false;
    for (guint i = 0; i < G_N_ELEMENTS(BY_ARGUMENTS); i++)
        if (stmt_calls_library(call, BY_ARGUMENTS[i]))
            return call->arguments->len == i + 1;
    return false;
}

/* All of these walk to the first byte that ends the string, differs or matches. */
static void expand_scan(struct stmt *block)
{
    struct stmt *call = open_call(block);
    struct expr **arguments = (struct expr **)call->arguments->pdata;
    bool copies = stmt_calls_library(call, "strcpy");
    struct expr *at = block_let(block, "at", expr_int(type_address(), 0));
    struct expr *string = arguments[copies], *byte = byte_at(string, at);
    struct expr *is_inside =
        call->arguments->len == 3 ? expr_binary(OP_LT, at, arguments[2]) : NULL;
    struct expr *goes_on = is_inside, *result = copies ? arguments[0] : at;
    if (!stmt_calls_library(call, "memcmp memchr"))
        goes_on = both(goes_on, expr_binary_int(OP_NE, byte, 0));
    if (stmt_calls_library(call, COMPARISONS)) {
        struct expr *other = byte_at(arguments[1], at);
        goes_on = both(goes_on, expr_binary(OP_EQ, byte, other));
        result = expr_binary(OP_SUB, byte, other);
        result = is_inside ? expr_select(is_inside, result, int_constant(0)) : result;
    } else if (stmt_calls_library(call, "strchr memchr")) {
        struct expr *wanted = expr_cast(type_int(), expr_cast(type_byte(), arguments[1]));
        struct expr *place = expr_advance(as_bytes(string), at);
        goes_on = both(goes_on, expr_binary(OP_NE, byte, wanted));
        result = expr_select(is_inside ? is_inside : expr_binary(OP_EQ, byte, wanted), place,
                             expr_int(place->type, 0));
    }
    struct expr *next = expr_binary_int(OP_ADD, at, 1);
    block_append(block, stmt_while(block->loc, goes_on, stmt_assign(block->loc, at, next)));
    if (copies)
        append_fill(block, arguments[0], string, next);
    if (call->target)
        block_append(block, stmt_assign(block->loc, call->target, result));
}

/* Whether a pointer could keep one iteration's allocation until the next makes another. */
static bool carries_pointer(struct stmt *scope)
{
    g_autoptr(GPtrArray) vars = stmt_free_vars(scope);
    FOR_EACH(struct var, var, vars)
        if (var->type->kind == TYPE_POINTER && stmt_assigns(scope, var))
            return true;
    return false;
}

/* The bytes to set aside for `count` things of `size` bytes, or 0. A count that is known only at
 * the launch gets some room, and the control core runs a launch that would need more. */
static int64_t reserve(struct stager *stager, struct expr *count, int64_t size)
{
    enum { GUESSED_COUNT = 256, USUAL_BYTES = 16 * 1024, MOST_BYTES = 64 * 1024 };
    int64_t most = stager->paging ? stager->machine->data_bytes : INT32_MAX;
    if (size <= 0 || size > most)
        return 0;
    if (count->kind == EXPR_INT)
        return count->value > 0 && count->value <= most / size ? count->value * size : 0;
    g_autoptr(Region) region = region_of_all_pieces(stager->parallel, stager->staging->body);
    count = region_expand(region, count);
    double likely = likely_value(count, GUESSED_COUNT) * (double)size;
    if (stager->paging || !region_is_invariant(region, count) || likely > MOST_BYTES)
        return 0;
    int64_t room = (int64_t)MAX(likely, USUAL_BYTES) / size;
    struct expr *fits = expr_binary_int(OP_LE, expr_cast(type_integer(8, false), count), room);
    stager->scratch_fits = both(stager->scratch_fits, fits);
    return room * size;
}

static struct expr *declare_memory(struct stmt *block, const char *name, int64_t bytes, int align)
{
    struct var *memory = var_new(name, type_array(type_byte(), bytes));
    memory->align = MAX(align, 16);
    block_append(block, stmt_declare(block->loc, memory));
    return expr_address(expr_deref(expr_var(memory)));
}

static void fix_length(struct stager *stager, struct stmt *declaration, struct stmt *declarations)
{
    struct var *array = declaration->var;
    int64_t bytes = reserve(stager, declaration->value, array->type->element->size);
    if (!bytes)
        return;
    stmt_detach(declaration);
    struct expr *start = declare_memory(declarations, array->name, bytes, array->align);
    stmt_substitute(stager->staging->body, array,
                    expr_deref(expr_cast(type_pointer(array->type), start)));
}

/* Allocated memory becomes an array of the piece. Admission makes sure afterwards that its address
 * is never stored, so nothing can use it once the iteration is over. */
static void make_private(struct stager *stager, struct stmt *call, struct stmt *declarations)
{
    bool is_cleared = stmt_calls_library(call, "calloc");
    if (call->arguments->len != 1U + is_cleared)
        return;
    struct expr *count = call->arguments->pdata[0];
    struct expr *size = is_cleared ? call->arguments->pdata[1] : int_constant(1);
    int64_t bytes = size->kind == EXPR_INT    ? reserve(stager, count, size->value)
                    : count->kind == EXPR_INT ? reserve(stager, size, count->value)
                                              : 0;
    if (!bytes)
        return;
    struct expr *target = stmt_detach(call)->target;
    struct expr *start = declare_memory(declarations, "allocated", bytes, 0);
    if (is_cleared)
        append_fill(call, start, int_constant(0),
                    expr_cast(type_index(), expr_binary(OP_MUL, count, size)));
    block_append(call, stmt_assign(call->loc, target, start));
    stager->has_private_allocation = true;
}

static void lower(struct stager *stager, struct stmt *tree, struct stmt *scope,
                  struct stmt *declarations)
{
    if (stmt_calls_library(tree, "memcpy memset") && !tree->target && tree->arguments->len == 3)
        expand_fill(tree);
    else if (!stager->paging && is_scan(stager, tree))
        expand_scan(tree);
    else if (stmt_calls_library(tree, "malloc calloc") && tree->target && !carries_pointer(scope))
        make_private(stager, tree, declarations);
    else if (tree->kind == STMT_DECLARE && tree->value && !stager->paging)
        fix_length(stager, tree, declarations);
    else
        FOR_EACH_STMT(child, tree)
            lower(stager, child, stmt_is_loop(tree) ? child : scope, declarations);
}

void stager_lower_library_calls(struct stager *stager)
{
    struct stmt *body = stager->staging->body, *declarations = stmt_block(body->loc);
    lower(stager, body, body, declarations);
    FOR_EACH(struct stmt, declaration, declarations->children)
        block_insert(body, 0, declaration);
}
