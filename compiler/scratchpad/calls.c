/* Library calls that a scratchpad core can do without. */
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

static void expand_fill(struct stmt *block)
{
    struct expr **arguments = (struct expr **)stmt_detach(block)->arguments->pdata;
    for (int i = 0; i < 3; i++) {
        struct expr *given = arguments[i];
        if (!expr_reads_memory(given))
            continue;
        arguments[i] = block_let(block, "argument", given);
        pointsto_adopt(arguments[i]->var, given);
    }
    append_fill(block, arguments[0], arguments[1], arguments[2]);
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

/* Memory of a constant size becomes an array of the piece. Admission makes sure afterwards that its
 * address is never stored, so nothing can use it once the iteration is over. */
static void make_private(struct stager *stager, struct stmt *call, struct stmt *declarations)
{
    int64_t bytes = 1, most = stager->paging ? stager->machine->data_bytes : INT32_MAX;
    FOR_EACH(struct expr, factor, call->arguments) {
        if (factor->kind != EXPR_INT || factor->value <= 0 || factor->value > most / bytes)
            return;
        bytes *= factor->value;
    }
    bool is_cleared = stmt_calls_library(call, "calloc");
    struct expr *target = stmt_detach(call)->target;
    struct var *memory = var_new("allocated", type_array(type_byte(), bytes));
    memory->align = 16;
    block_append(declarations, stmt_declare(call->loc, memory));
    struct expr *start = expr_address(expr_deref(expr_var(memory)));
    if (is_cleared)
        append_fill(call, start, int_constant(0), int_constant(bytes));
    block_append(call, stmt_assign(call->loc, target, start));
    stager->has_private_allocation = true;
}

static void lower(struct stager *stager, struct stmt *tree, struct stmt *scope,
                  struct stmt *declarations)
{
    if (stmt_calls_library(tree, "memcpy memset") && !tree->target && tree->arguments->len == 3)
        expand_fill(tree);
    else if (stmt_calls_library(tree, "malloc calloc") && tree->target &&
             tree->arguments->len > 0 && !carries_pointer(scope))
        make_private(stager, tree, declarations);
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
