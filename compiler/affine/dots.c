/* Sums whose terms are consecutive in memory, as in y[i] += a[i][k] * x[k]. A vector along one sum
 * would reorder it. So the terms of as many sums as there are lanes are computed as vectors along
 * the sums, transposed, and then added in their order, each sum in its own lane. */
#include "compiler/affine/planner.h"
#include "compiler/affine/simplify.h"
#include "compiler/affine/widen.h"

enum { MAX_TERMS = 2, MAX_LANES = 16 };

struct dots {
    const struct statement *statement;
    int row, sum; /* levels */
    int lanes;
    struct expr *target, *value; /* located */
    /* The largest parts of the value that do not hold the target. */
    int term_count;
    struct expr *terms[MAX_TERMS];

    struct expr *at[MODEL_MAX_DEPTH];
    struct expr *rows[MAX_LANES];
    struct expr *sums;
};

static bool find_terms(struct dots *dots, struct expr *expr)
{
    if (expr == dots->target || expr->kind == EXPR_INT || expr->kind == EXPR_FLOAT)
        return true;
    if (expr_any(expr, expr_is, dots->target)) {
        for (int i = 0; i < expr->count; i++)
            if (expr_is_lvalue(expr) || !find_terms(dots, expr->operands[i]))
                return false;
        return true;
    }
    for (int i = 0; i < dots->term_count; i++)
        if (dots->terms[i] == expr)
            return true;
    struct widening along = { .lanes = dots->lanes, .var = dots->statement->dims[dots->sum]->var };
    if (dots->term_count == MAX_TERMS || !widen_value(&along, expr))
        return false;
    dots->terms[dots->term_count++] = expr;
    return true;
}

static struct expr *in_row(struct dots *dots, struct expr *part, int lane)
{
    dots->at[dots->row] = dots->rows[lane];
    return statement_substitute(dots->statement, part, dots->at);
}

static struct expr *across_rows(struct dots *dots, struct expr *part)
{
    struct expr *scalars[MAX_LANES];
    for (int lane = 0; lane < dots->lanes; lane++)
        scalars[lane] = in_row(dots, part, lane);
    return vector_of(type_vector(part->type, dots->lanes), scalars);
}

/* The new value of the sums, given each term as a vector across them. NULL if there is none. */
static struct expr *updated(const struct dots *dots, struct expr *const *terms)
{
    g_autoptr(GHashTable) vectors = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(vectors, dots->target, dots->sums);
    for (int i = 0; i < dots->term_count; i++)
        g_hash_table_insert(vectors, dots->terms[i], terms[i]);
    return widen_value(&(struct widening){ .lanes = dots->lanes, .vectors = vectors }, dots->value);
}

static void add_square(struct dots *dots, struct stmt *loop)
{
    struct expr *squares[MAX_TERMS][MAX_LANES], *terms[MAX_TERMS];
    struct widening along = { .lanes = dots->lanes, .var = loop->var };
    dots->at[dots->sum] = expr_var(loop->var);
    for (int i = 0; i < dots->term_count; i++) {
        for (int lane = 0; lane < dots->lanes; lane++)
            squares[i][lane] = widen_value(&along, in_row(dots, dots->terms[i], lane));
        vector_transpose(loop->body, squares[i]);
    }
    for (int step = 0; step < dots->lanes; step++) {
        for (int i = 0; i < dots->term_count; i++)
            terms[i] = squares[i][step];
        block_append(loop->body, stmt_assign(loop->loc, dots->sums, updated(dots, terms)));
    }
}

static void add_column(struct dots *dots, struct stmt *loop)
{
    struct expr *terms[MAX_TERMS];
    dots->at[dots->sum] = expr_var(loop->var);
    for (int i = 0; i < dots->term_count; i++)
        terms[i] = block_let(loop->body, "terms", across_rows(dots, dots->terms[i]));
    block_append(loop->body, stmt_assign(loop->loc, dots->sums, updated(dots, terms)));
}

static bool find_dots(const struct planner *planner, struct piece *piece, struct dots *dots)
{
    const struct statement *statement = piece->statement;
    dots->sum = -1;
    for (int level = 0; level < statement->depth; level++) {
        if (level == dots->row || piece_extent(piece, level) == 1)
            continue;
        if (dots->sum >= 0 || !piece_sums_along(piece, level) || statement->dims[level]->descends)
            return false;
        dots->sum = level;
    }
    dots->lanes =
        MIN(planner->target->vector_bytes / widest_type_bytes(statement->value), MAX_LANES);
    dots->target = statement_locate(statement, statement->target);
    dots->value = statement_locate(statement, statement->value);
    if (dots->sum < 0 || dots->lanes < 4 || piece_extent(piece, dots->sum) < dots->lanes ||
        piece_extent(piece, dots->row) < dots->lanes || piece_is_homeless(piece) ||
        !set_is_solid(piece->instances) || !set_is_product(piece->instances, dots->sum, 1) ||
        piece_reads_own_results(piece) || !statement_can_speculate(planner->model, statement) ||
        !find_terms(dots, dots->value))
        return false;
    struct expr *terms[MAX_TERMS];
    for (int i = 0; i < dots->term_count; i++)
        terms[i] = vector_zero(type_vector(dots->terms[i]->type, dots->lanes));
    dots->sums = vector_zero(type_vector(dots->target->type, dots->lanes));
    return updated(dots, terms) != NULL;
}

bool dots_emit(const struct site *site, struct piece *piece, int row)
{
    struct dots dots = { .statement = piece->statement, .row = row };
    if (!find_dots(site->planner, piece, &dots))
        return false;
    struct span spans[MODEL_MAX_DEPTH];
    piece_let_spans(site, piece, spans);
    for (int level = 0; level < piece->statement->depth; level++)
        dots.at[level] = spans[level].lower;

    /* Lanes past the last row repeat it, and store the same value again. */
    struct stmt *rows = block_plain_loop(site->block, "row", spans[row], dots.lanes);
    struct stmt *block = rows->body;
    for (int lane = 0; lane < dots.lanes; lane++)
        dots.rows[lane] = block_let(
            block, "row",
            index_min(index_plus(expr_var(rows->var), lane), index_plus(spans[row].upper, -1)));
    dots.sums = block_let(block, "sums", across_rows(&dots, dots.target));
    struct span terms = spans[dots.sum];
    struct expr *whole = block_let(block, "whole", span_whole_end(terms, dots.lanes));
    add_square(&dots,
               block_plain_loop(block, "term", (struct span){ terms.lower, whole }, dots.lanes));
    add_column(&dots, block_plain_loop(block, "term", (struct span){ whole, terms.upper }, 1));
    for (int lane = 0; lane < dots.lanes; lane++)
        block_append(block, stmt_assign(block->loc, in_row(&dots, dots.target, lane),
                                        vector_extract(dots.sums, expr_int(type_int(), lane))));
    return true;
}
