/* Recognizes products by their accesses: c[i][j] = f(c[i][j], a(i, k), b(k, j)) for any f. */
#include "compiler/affine/product.h"
#include "compiler/affine/simplify.h"
#include "compiler/affine/widen.h"

/* Shorter dims do not repay packing. */
enum { MIN_ROWS = 4, MIN_COLUMNS = 8, MIN_SUM_LENGTH = 8 };

struct splitter {
    struct piece *piece;
    const struct product_shape *shape;
    struct product_parts *parts;
};

struct dim_search {
    const struct statement *statement;
    const struct dim *dim;
};

static bool node_follows(struct expr *expr, void *data)
{
    const struct dim_search *search = data;
    const struct reference *read = statement_find_read(search->statement, expr);
    return read ? reference_follows(read, search->dim) : expr == expr_var(search->dim->var);
}

static bool follows(const struct piece *piece, struct expr *expr, int level)
{
    struct dim_search search = { piece->statement, piece->statement->dims[level] };
    return expr_any(expr, node_follows, &search);
}

static bool add_operand(struct operands *operands, struct expr *value)
{
    for (int i = 0; i < operands->count; i++)
        if (operands->values[i] == value)
            return true;
    if (operands->count == PRODUCT_MAX_OPERANDS || value->type->kind == TYPE_BOOL ||
        value->type->kind == TYPE_POINTER || value->type->size > 8)
        return false;
    operands->values[operands->count++] = value;
    return true;
}

static bool split_value(struct splitter *splitter, struct expr *expr)
{
    struct piece *piece = splitter->piece;
    if (expr == piece->statement->target)
        return true;
    if (follows(piece, expr, splitter->shape->column)) {
        if (!follows(piece, expr, splitter->shape->row))
            return add_operand(&splitter->parts->columns, expr);
        for (int i = 0; i < expr->count; i++)
            if (expr_is_lvalue(expr) || !split_value(splitter, expr->operands[i]))
                return false;
        return true;
    }
    bool is_constant = !expr_reads_memory(expr);
    for (int level = 0; level < piece->statement->depth; level++)
        is_constant &= !follows(piece, expr, level);
    return is_constant || add_operand(&splitter->parts->rows, expr);
}

static void stand_in(GHashTable *vectors, struct expr *scalar, int lanes)
{
    g_hash_table_insert(vectors, scalar, vector_zero(type_vector(scalar->type, lanes)));
}

bool product_find_parts(const struct planner *planner, struct piece *piece,
                        const struct product_shape *shape, struct product_parts *parts)
{
    const struct statement *statement = piece->statement;
    *parts = (struct product_parts){ 0 };
    parts->lanes = planner->target->vector_bytes / widest_type_bytes(statement->value);
    if (parts->lanes < 2 || statement->target->type->kind == TYPE_BOOL ||
        statement->target->type->size > 8 ||
        !split_value(&(struct splitter){ piece, shape, parts }, statement->value) ||
        parts->rows.count == 0 || parts->columns.count == 0)
        return false;
    g_autoptr(GHashTable) vectors = g_hash_table_new(NULL, NULL);
    stand_in(vectors, statement->target, parts->lanes);
    for (int i = 0; i < parts->rows.count; i++)
        stand_in(vectors, parts->rows.values[i], parts->lanes);
    for (int i = 0; i < parts->columns.count; i++)
        stand_in(vectors, parts->columns.values[i], parts->lanes);
    struct widening widening = { .lanes = parts->lanes, .vectors = vectors };
    return widen_value(&widening, statement->value) != NULL;
}

/* Whether the dim steps through the target's last subscript, and through no other. */
static bool is_column(const struct statement *statement, int level)
{
    const struct reference *write = statement->write;
    struct var *var = statement->dims[level]->var;
    struct poly *slope, *rest;
    for (int i = 0; i + 1 < write->rank; i++)
        if (poly_mentions(write->subscripts[i], var))
            return false;
    return write->rank > 0 &&
           poly_split(write->subscripts[write->rank - 1], expr_var(var), &slope, &rest) &&
           poly_equal(slope, poly_constant(1));
}

bool product_find_shape(const struct planner *planner, struct piece *piece,
                        struct product_shape *shape)
{
    const struct statement *statement = piece->statement;
    if (piece_sum_length(piece) < MIN_SUM_LENGTH ||
        !statement_can_speculate(planner->model, statement))
        return false;
    int64_t best_area = 0;
    for (int column = 0; column < statement->depth; column++)
        for (int row = 0; row < statement->depth; row++) {
            struct product_shape tried = { row, column, -1 };
            struct product_parts parts;
            int64_t area = piece_extent(piece, row) * piece_extent(piece, column);
            if (row != column && area >= best_area && is_column(statement, column) &&
                reference_follows(statement->write, statement->dims[row]) &&
                piece_extent(piece, row) >= MIN_ROWS &&
                piece_extent(piece, column) >= MIN_COLUMNS &&
                product_find_parts(planner, piece, &tried, &parts)) {
                *shape = tried;
                best_area = area;
            }
        }
    for (int level = statement->depth - 1; best_area > 0 && level >= 0; level--)
        if (level != shape->row && level != shape->column && piece_extent(piece, level) > 1 &&
            !piece_sums_along(piece, level))
            shape->batch = level;
    return best_area > 0;
}

bool product_is_ready(const struct planner *planner, struct piece *piece,
                      const struct product_shape *shape)
{
    struct statement *statement = piece->statement;
    if (piece_is_homeless(piece) || piece_reads_own_results(piece) ||
        !set_is_solid(piece->instances))
        return false;
    g_autoptr(isl_map) conflicts =
        pairs_between(isl_map_copy(model_conflicts(planner->model, statement, statement)),
                      piece->instances, piece->instances);
    isl_map *in_one_sum = isl_map_copy(conflicts);
    bool is_box = true;
    for (int level = 0; level < statement->depth; level++) {
        g_autoptr(isl_set) values = piece_values(piece, level);
        is_box = is_box && set_is_solid(values);
        if (piece_sums_along(piece, level))
            is_box = is_box && set_is_product(piece->instances, level, 1);
        else
            in_one_sum = isl_map_equate(in_one_sum, isl_dim_in, level, isl_dim_out, level);
    }
    if (pairs_exist(isl_map_subtract(g_steal_pointer(&conflicts), in_one_sum)) || !is_box)
        return false;
    return lvalue_is_consecutive(statement_locate(statement, statement->target),
                                 statement->dims[shape->column]->var);
}
