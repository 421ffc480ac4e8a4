/* Gives each loop of a tile its own pointers into the windows:
 *
 *     for (k = kk; k < kk + 8; k++)                   row = window + (i * 64 + kk * 8 - tile);
 *         ... window[i * 64 + k * 8 - tile]     =>    for (k = 0; k < 8; k++)
 *                                                         ... row[k * 8]
 *
 * A C compiler takes an array's subscripts apart by itself, but not one long sum of bytes. */
#include "compiler/plan/cost.h"
#include "compiler/scratchpad/stager.h"

enum { MAX_UNROLLED_TRIPS = 32, MAX_UNROLLED_WEIGHT = 3000 };

struct cursors {
    struct stager *stager;
    const struct region *region; /* of the loop */
    struct stmt *before;
    GHashTable *pointers; /* from each one's value to its variable */
};

static bool is_window(const struct stager *stager, struct expr *pointer)
{
    return pointer->type == type_pointer(type_byte()) &&
           stager_is_local(stager, address_of_pointer(pointer, NULL));
}

static struct expr *use_cursor(struct expr *expr, void *data)
{
    struct cursors *cursors = data;
    struct expr *window = expr->kind == EXPR_INDEX ? expr->operands[0] : NULL;
    if (!window || window->kind != EXPR_VAR || expr_varies_in(window, (void *)cursors->region) ||
        !is_window(cursors->stager, window))
        return NULL;
    struct poly *offset = poly_modular(expr_map(expr->operands[1], use_cursor, cursors));
    struct poly *steady = poly_constant(0);
    for (int i = 0; i < offset->count; i++) {
        struct poly *term = poly_of_term(&offset->terms[i]);
        if (offset->terms[i].degree > 0 &&
            !poly_any_atom(term, expr_varies_in, (void *)cursors->region))
            steady = poly_add(steady, term);
    }
    struct expr *start = expr_advance(window, poly_to_expr(steady, type_index()));
    struct expr *pointer = steady->count ? g_hash_table_lookup(cursors->pointers, start) : window;
    if (!pointer) {
        pointer = block_let(cursors->before, window->var->name, start);
        stager_add_local_pointer(cursors->stager, pointer->var);
        g_hash_table_insert(cursors->pointers, start, pointer);
    }
    return expr_index(pointer, poly_to_expr(poly_sub(offset, steady), type_index()));
}

static void count_from_zero(struct stmt *loop)
{
    struct poly *span = poly_sub(poly_modular(loop->upper), poly_modular(loop->lower));
    struct type *type = loop->var->type;
    if (loop->lower->kind == EXPR_INT || !span || !type->is_signed ||
        expr_reads_memory(loop->lower) || !range_fits(poly_range(span), type))
        return;
    struct var *turn = var_new(loop->var->name, type);
    stmt_substitute(loop->body, loop->var, expr_binary(OP_ADD, loop->lower, expr_var(turn)));
    loop->var = turn;
    loop->lower = expr_int(type, 0);
    loop->upper = poly_to_expr(span, type);
}

static void add_cursors(struct stager *stager, struct stmt *tree)
{
    if (tree->kind != STMT_FOR) {
        FOR_EACH_STMT(child, tree)
            add_cursors(stager, child);
        return;
    }
    count_from_zero(tree);
    /* clang would do as much for the user's own subscripts. */
    if (!stmt_contains_loop(tree->body) && tree->upper->kind == EXPR_INT &&
        tree->lower->kind == EXPR_INT && cost_trips(tree) <= MAX_UNROLLED_TRIPS &&
        cost_trips(tree) * stmt_weight(tree) <= MAX_UNROLLED_WEIGHT)
        tree->pragma = "unroll(full)";
    struct stmt *body = tree->body;
    /* A tile's own loop must stay in its place, where it becomes a function. */
    if (!g_ptr_array_find(stager->staging->tile_loops, tree, NULL)) {
        g_autoptr(Region) region = region_new(tree);
        g_autoptr(GHashTable) pointers = g_hash_table_new(NULL, NULL);
        struct cursors cursors = { stager, region, stmt_block(tree->loc), pointers };
        stmt_map(body, use_cursor, &cursors);
        block_append(cursors.before, stmt_detach(tree));
        *tree = *cursors.before;
    }
    add_cursors(stager, body);
}

void stager_add_cursors(struct stager *stager)
{
    add_cursors(stager, stager->staging->body);
}
