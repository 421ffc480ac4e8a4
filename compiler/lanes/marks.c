/* A search with a finding (compiler/plan/findings.h) only marks its hits in a strip, and keeps
 * their values. That is vector code. The finding then runs for each mark. */
#include "compiler/ir/vector.h"
#include "compiler/lanes/versions.h"
#include "compiler/plan/cost.h"
#include "compiler/plan/findings.h"

static bool is_loop_around(struct stmt *stmt, void *place)
{
    return stmt_is_loop(stmt) && stmt_contains(stmt, place);
}

static struct type *marks_type(void)
{
    return type_vector(type_integer(1, true), VECTOR_MAX_LANES);
}

static struct expr *group_at(struct expr *marks, struct expr *first)
{
    return expr_address(expr_index(marks, first));
}

/* Runs `code`, with `at` set, for each mark. */
static struct stmt *visit_marks(struct expr *marks, struct var *at, struct stmt *code)
{
    struct srcloc loc = code->loc;
    struct expr *first = expr_var(var_new("first", at->type));
    struct stmt *groups = stmt_for(loc, first->var, expr_int(at->type, 0),
                                   expr_int(at->type, VERSION_STRIP), VECTOR_MAX_LANES, NULL);
    struct expr *group = vector_load(marks_type(), group_at(marks, first));
    struct expr *left =
        block_let(groups->body, "left", PRIMITIVE(type_integer(8, false), "weft_mask_bits", group));
    struct stmt *loop = stmt_while(loc, left, stmt_declare(loc, at));
    struct expr *lowest = expr_cast(at->type, PRIMITIVE(type_int(), "weft_lowest_bit", left));
    block_append(loop->body, stmt_assign(loc, expr_var(at), expr_binary(OP_ADD, first, lowest)));
    block_append(
        loop->body,
        stmt_assign(loc, left, expr_binary(OP_AND, left, expr_binary_int(OP_SUB, left, 1))));
    block_append(loop->body, code);
    block_append(groups->body, loop);
    return groups;
}

/* Declares the marks in `code`, and clears them for each strip. */
static struct expr *add_marks(struct stmt *code, struct stmt *strips)
{
    struct expr *marks = version_buffer(code, "marks", marks_type()->element);
    for (int first = 0; first < VERSION_STRIP; first += VECTOR_MAX_LANES) {
        struct expr *group = group_at(marks, expr_int(type_index(), first));
        block_append(strips->body, stmt_evaluate(code->loc, NULL,
                                                 vector_store(group, vector_zero(marks_type()))));
    }
    return marks;
}

/* Has the search leave a finding's values at `at`, and gives the finding that takes them `from`. */
static struct stmt *pass_values(const struct search *search, const struct finding *finding,
                                struct var *at, struct var *from)
{
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    FOR_EACH(struct var, var, finding->values) {
        struct expr *value = expr_var(var);
        if (var != search->loop->var) {
            struct expr *buffer = version_buffer(search->start, var->name, var->type);
            block_append(finding->place,
                         stmt_assign(finding->place->loc, expr_index(buffer, expr_var(at)), value));
            value = expr_index(buffer, expr_var(from));
        }
        g_ptr_array_add(values, value);
    }
    return finding_with(finding, values);
}

static bool reads_memory(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return expr_reads_memory(expr);
}

/* A test of the counters alone is cheap, and well predicted. */
static bool is_worth_doing_first(const struct search *search, const struct finding *finding,
                                 bool is_sure)
{
    enum { LEAST_CYCLES = 3 };
    struct stmt *body = search->loop->body;
    return cost_of_stmt(body) >= LEAST_CYCLES + finding->values->len ||
           (!is_sure && stmt_any_expr(body, reads_memory, NULL));
}

/* Where nearly all are hits, a branch is well predicted, and beats marks unless the search is dear.
 * So the strips after such a one run as they were written. */
static void bypass_dense_strips(struct stmt *code, struct stmt *strips, struct expr *marks,
                                const struct stmt *loop)
{
    enum { DENSE_HITS = VERSION_STRIP - VERSION_STRIP / 16, PLAIN_STRIPS = 63 };
    struct srcloc loc = loop->loc;
    struct expr *left = block_let(code, "plain_strips", expr_int(type_int(), 0));
    struct stmt *marking = stmt_block(loc), *bypass = stmt_block(loc);
    while (block_last(strips->body)->target != expr_var(block_at(strips->body, 0)->var))
        block_insert(
            marking, 0,
            g_ptr_array_steal_index(strips->body->children, strips->body->children->len - 1));
    struct expr *hits = expr_int(type_int(), 0);
    for (int first = 0; first < VERSION_STRIP; first += VECTOR_MAX_LANES) {
        struct expr *group = group_at(marks, expr_int(type_index(), first));
        hits = expr_binary(
            OP_ADD, hits,
            PRIMITIVE(type_int(), "weft_count_lanes", vector_load(marks_type(), group)));
    }
    block_append(marking,
                 stmt_if(loc, expr_binary_int(OP_GE, hits, DENSE_HITS),
                         stmt_assign(loc, left, expr_int(type_int(), PLAIN_STRIPS)), NULL));

    struct stmt *plain = version_strip_loop(strips, loop);
    block_append(plain->body, version_at(strips, loop, plain, loop->body));
    plain->origin = NULL;
    block_append(bypass, stmt_assign(loc, left, expr_binary_int(OP_SUB, left, 1)));
    block_append(bypass, plain);
    strips->body->children->pdata[strips->body->children->len - 1] =
        stmt_if(loc, left, bypass, marking);
}

bool version_with_marks(struct stmt *loop, struct version *version)
{
    enum { MOST_CHEAP_CYCLES = 12 };
    if (stmt_jumps_out(loop->body) || stmt_contains_kind(loop, STMT_EVALUATE) ||
        cost_trips(loop) < VERSION_FEWEST_TRIPS || loop->body->children->len == 0)
        return false;
    struct search *search = search_of(loop);
    struct finding *finding = search ? search->findings->pdata[0] : NULL;
    if (!finding || search->findings->len > 1 || search->independence->private_objects->len ||
        stmt_any(search->loop->body, is_loop_around, finding->place))
        return false;
    bool is_sure = finding_is_sure(search, finding);
    if (!is_worth_doing_first(search, finding, is_sure))
        return false;

    double search_cycles = cost_of_stmt(search->loop->body);
    struct stmt *code = search->start, *strips = version_strips(search->loop);
    struct expr *marks = is_sure ? NULL : add_marks(code, strips);
    struct stmt *searching = version_strip_loop(strips, search->loop);
    struct stmt *acting = stmt_clone(searching);
    if (marks)
        block_append(finding->place,
                     stmt_assign(loop->loc, expr_index(marks, expr_var(searching->var)),
                                 expr_int(type_int(), -1)));
    struct stmt *act = pass_values(search, finding, searching->var, acting->var);
    block_append(searching->body, version_at(strips, search->loop, searching, search->loop->body));
    block_append(acting->body, version_at(strips, search->loop, acting, act));
    acting->origin = NULL;
    block_append(strips->body, marks ? visit_marks(marks, acting->var, acting->body) : acting);
    if (marks && search_cycles <= MOST_CHEAP_CYCLES)
        bypass_dense_strips(code, strips, marks, loop);
    block_append(code, strips);
    struct guard *guard = search->independence->guard;
    guard_require(guard, expr_binary_int(OP_GE, strips->upper, VERSION_FEWEST_TRIPS));
    *version = (struct version){ guard_wrap(guard, code, stmt_clone(loop)), searching,
                                 marks ? NULL : acting, "findings after each strip", false };
    return true;
}
