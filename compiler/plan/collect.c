/* Shares a search between the cores. Each piece notes the values of its findings (findings.h), and
 * acts on its notes when its turn comes. */
#include "compiler/analysis/pointsto.h"
#include "compiler/plan/copies.h"
#include "compiler/plan/findings.h"
#include "compiler/plan/strategies.h"
#include "compiler/plan/turns.h"

struct notebook {
    const struct search *search;
    struct stmt *declarations;
    int64_t capacity;
    struct expr *count, *kinds; /* the latter tells the findings apart, if there are several */
    GPtrArray *columns;         /* for each value of each finding in turn */
    struct turns turns;
};

static struct expr *add_column(struct notebook *book, const char *name, struct type *type)
{
    struct var *column = var_new(name, type_array(type, book->capacity));
    block_append(book->declarations, stmt_declare(book->declarations->loc, column));
    return expr_var(column);
}

static void open_notebook(struct notebook *book, const struct plan *plan)
{
    int64_t bytes = 8;
    FOR_EACH(struct finding, finding, book->search->findings)
        FOR_EACH(struct var, value, finding->values)
            bytes += value->type->size;
    book->capacity = copies_stack_room(plan) / 2 / bytes;
    book->count = block_let(book->declarations, "count", zero_of(type_index()));
    if (book->search->findings->len > 1)
        book->kinds = add_column(book, "kinds", type_integer(1, false));
}

static void write_note(struct notebook *book, const struct finding *finding, int64_t kind)
{
    struct stmt *place = finding->place;
    struct srcloc loc = place->loc;
    if (book->kinds)
        block_append(place, stmt_assign(loc, expr_index(book->kinds, book->count),
                                        expr_int(type_int(), kind)));
    FOR_EACH(struct var, value, finding->values) {
        struct expr *column = add_column(book, value->name, value->type);
        if (value->type->kind == TYPE_POINTER)
            pointsto_adopt(column->var, expr_var(value));
        g_ptr_array_add(book->columns, column);
        block_append(place, stmt_assign(loc, expr_index(column, book->count), expr_var(value)));
    }
    block_append(place, stmt_assign(loc, book->count, expr_binary_int(OP_ADD, book->count, 1)));
    block_append(place, turns_empty_if_full(loc, book->count, book->capacity));
}

static struct stmt *act_on_notes(const struct notebook *book)
{
    struct srcloc loc = book->declarations->loc;
    struct expr *at = expr_var(var_new("at", type_index()));
    struct stmt *loop = stmt_for(loc, at->var, zero_of(at->type), book->count, 1, NULL);
    guint column = 0;
    FOR_EACH(struct finding, finding, book->search->findings) {
        g_autoptr(GPtrArray) values = g_ptr_array_new();
        while (values->len < finding->values->len)
            g_ptr_array_add(values, expr_index(book->columns->pdata[column++], at));
        struct stmt *code = finding_with(finding, values);
        struct expr *kind = book->kinds ? expr_cast(type_int(), expr_index(book->kinds, at)) : NULL;
        block_append(loop->body,
                     kind ? stmt_if(loc, expr_binary_int(OP_EQ, kind, finding_at), code, NULL)
                          : code);
    }
    struct stmt *block = stmt_block(loc);
    block_append(block, loop);
    keep_shared_in_registers(block, NULL);
    block_insert(block, 0, turns_await(&book->turns));
    return block;
}

static bool is_mostly_search(const struct search *search)
{
    enum { CYCLES_FOR_EACH_NOTE = 12, MOST_PLAIN_CYCLES = 40 };
    double cycles = 0, sure_cycles = 0;
    FOR_EACH(struct finding, finding, search->findings) {
        double own = cost_of_stmt(finding->code) / 2;
        /* The dearer a call such as printf, the less often will a program make it. */
        own = stmt_contains_loop(finding->code) ? own : MIN(own, MOST_PLAIN_CYCLES);
        cycles += finding_runs(search, finding) * (CYCLES_FOR_EACH_NOTE + own);
        sure_cycles += finding_is_sure(search, finding)
                           ? finding_runs(search, finding) * CYCLES_FOR_EACH_NOTE
                           : 0;
    }
    return cost_of_stmt(search->loop->body) > cycles &&
           cost_of_stmt(cost_cheapest_path(search->loop->body)) >= sure_cycles;
}

/* Even when forced, turns are not taken for a loop that is nothing but its finding. */
static bool has_tests_or_loops(const struct search *search)
{
    struct stmt *body = search->loop->body;
    return stmt_contains_kind(body, STMT_IF) || stmt_contains_loop(body);
}

static double expected_notes(const struct search *search)
{
    double notes = 0;
    FOR_EACH(struct finding, finding, search->findings)
        notes += finding_runs(search, finding);
    return notes;
}

bool plan_collect(struct plan *plan, struct stmt *place, const struct independence *known)
{
    if (!turns_may_pay(plan, place, known) || cost_trips(place) < 4 * plan->target->cores)
        return false;
    struct search *search = search_of(place);
    if (!search || !(plan->options->force ? has_tests_or_loops(search) : is_mostly_search(search)))
        return false;
    struct stmt *loop = search->loop;
    struct independence *independence = search->independence;
    struct estimate work = cost_estimate(loop);
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    struct notebook book = { search, stmt_block(loop->loc), .columns = columns };
    open_notebook(&book, plan);
    int64_t grain = turns_grain(plan, loop, expected_notes(search), book.capacity);
    struct pieces pieces;
    if (!turns_may_pay(plan, loop, known) || copies_are_large(plan, independence) ||
        !require_enough_work(plan, independence, work) ||
        !pieces_build(&pieces, plan, loop, independence))
        return false;
    FOR_EACH(struct finding, finding, search->findings)
        write_note(&book, finding, finding_at);
    book.turns = turns_begin(&pieces, grain, work);
    struct stmt *block = stmt_block(loop->loc);
    block_append(block, loop);
    plan_one_core(plan, block);
    turns_act_before_emptying(block, book.count, act_on_notes(&book));
    g_ptr_array_extend(pieces.work->children, book.declarations->children, NULL, NULL);
    block_append(pieces.work, block);
    block_append(pieces.work, act_on_notes(&book));
    block_append(pieces.work, turns_pass(&book.turns));

    note_parallel(place, independence);
    loop_note_transform(place, "collect");
    struct stmt *plain = stmt_detach(place);
    block_append(search->start, pieces.whole);
    block_append(place, wrap_parallel(plan, independence->guard, work, least_shared_cycles(plan),
                                      search->start, plain));
    return true;
}
