/* In  if (where < 0 || x > best) { best = x; where = i; }  the first test matters only until it
 * has passed once. The loop runs as it was written until then, and goes on without that test. */
#include "compiler/analysis/range.h"
#include "compiler/analysis/region.h"
#include "compiler/lanes/versions.h"
#include "compiler/normalize/normalize.h"
#include "compiler/plan/cost.h"

/* The variable in `v < c`, `v == c` or `!v`, and the least value from which on that is false. */
static struct expr *flag_of(struct expr *is_unset, int64_t *least)
{
    bool compares = (is_unset->op == OP_LT || is_unset->op == OP_EQ) &&
                    is_unset->operands[1]->kind == EXPR_INT &&
                    ABS(is_unset->operands[1]->value) < INT32_MAX;
    struct expr *flag = compares || is_unset->op == OP_NOT ? is_unset->operands[0] : NULL;
    *least = compares ? is_unset->operands[1]->value + (is_unset->op == OP_EQ) : 1;
    /* SIZE_MAX is held as -1. */
    return flag && expr_is_register(flag) && type_is_integer(flag->type) &&
                   (flag->type->is_signed || *least >= 0)
               ? flag
               : NULL;
}

static bool stays_false(const struct region *region, struct expr *is_unset)
{
    int64_t least;
    struct expr *flag = flag_of(is_unset, &least);
    if (!flag || !g_hash_table_contains(region->assigned, flag->var) ||
        g_hash_table_contains(region->declared, flag->var))
        return false;
    FOR_EACH(struct access, setting, region->settings)
        if (setting->lvalue == flag &&
            (setting->stmt->kind != STMT_ASSIGN ||
             range_of_expr(region_expand(region, setting->stmt->value)).low < least))
            return false;
    return true;
}

struct search {
    const struct region *region;
    struct expr *is_unset;
};

static bool drop_first_test(struct stmt *stmt, void *data)
{
    struct search *search = data;
    for (int side = 0; stmt->kind == STMT_IF && stmt->value->op == OP_LOGICAL_OR && side < 2;
         side++)
        if (stays_false(search->region, stmt->value->operands[side])) {
            search->is_unset = stmt->value->operands[side];
            stmt->value = stmt->value->operands[!side];
            return true;
        }
    return false;
}

bool version_with_settled_flag(struct stmt *loop, struct version *version)
{
    if (stmt_jumps_out(loop->body) || cost_trips(loop) < VERSION_FEWEST_TRIPS)
        return false;
    struct stmt *rest = stmt_clone(loop);
    g_autoptr(Region) region = region_new(rest);
    struct search search = { region, NULL };
    if (!stmt_any(rest->body, drop_first_test, &search))
        return false;
    struct stmt *code = stmt_block(loop->loc), *first = stmt_clone(loop);
    first->upper = rest->upper =
        loop->upper->kind == EXPR_INT ? loop->upper : block_let(code, "end", loop->upper);
    struct expr *start = block_let(code, "start", rest->upper);
    if (rest->upper != loop->upper)
        rest->upper->var->likely = loop->upper;
    start->var->likely = loop->lower;
    rest->lower = start;
    struct stmt *settled = stmt_if(loop->loc, expr_unary(OP_NOT, search.is_unset),
                                   stmt_assign(loop->loc, start, expr_var(first->var)), NULL);
    block_append(settled->body, stmt_leave(loop->loc, first));
    block_insert(first->body, 0, settled);
    block_append(code, first);
    block_append(code, rest);
    *version = (struct version){ code, rest, NULL, .feature = "first match apart" };
    return true;
}
