/* A search with a finding (compiler/plan/findings.h) only marks its hits in a strip, and keeps
 * their values. That is vector code. The finding then runs for each mark. */
#include "compiler/lanes/versions.h"
#include "compiler/plan/cost.h"
#include "compiler/plan/findings.h"

static bool is_loop_around(struct stmt *stmt, void *place)
{
    return stmt_is_loop(stmt) && stmt_contains(stmt, place);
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
    struct expr *hits = version_count_marks(marks);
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
    struct expr *marks = is_sure ? NULL : version_marks(code, strips);
    struct stmt *searching = version_strip_loop(strips, search->loop);
    struct stmt *acting = stmt_clone(searching);
    if (marks)
        block_append(finding->place, version_mark(marks, searching));
    struct stmt *act = pass_values(search, finding, searching->var, acting->var);
    block_append(searching->body, version_at(strips, search->loop, searching, search->loop->body));
    block_append(acting->body, version_at(strips, search->loop, acting, act));
    acting->origin = NULL;
    block_append(strips->body,
                 marks ? version_visit_marks(marks, acting->var, acting->body) : acting);
    if (marks && search_cycles <= MOST_CHEAP_CYCLES)
        bypass_dense_strips(code, strips, marks, loop);
    block_append(code, strips);
    struct guard *guard = search->independence->guard;
    guard_require(guard, expr_binary_int(OP_GE, strips->upper, VERSION_FEWEST_TRIPS));
    *version = (struct version){ guard_wrap(guard, code, stmt_clone(loop)), searching,
                                 marks ? NULL : acting, .feature = "findings after each strip" };
    return true;
}
