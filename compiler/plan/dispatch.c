#include "compiler/plan/dispatch.h"

#include "compiler/plan/progress.h"

struct dispatcher {
    struct srcloc loc;
    struct stmt *whole, *parallel;
    struct var *counters;
    bool nests;
};

static struct expr *wide(int64_t value)
{
    return expr_int(type_int64(), value);
}

static struct expr *counter(const struct dispatcher *dispatcher, int at)
{
    return progress_counter(dispatcher->counters, expr_int(type_index(), at));
}

static struct dispatcher dispatcher_new(const struct task_graph *graph, guint counters, bool nests)
{
    struct srcloc loc = ((struct task *)graph->tasks->pdata[0])->loc;
    struct dispatcher dispatcher = { loc, stmt_block(loc),
                                     stmt_parallel(loc, expr_int(type_index(), 0),
                                                   expr_int(type_index(), graph->tasks->len),
                                                   nests ? SCHEDULE_TASKS : SCHEDULE_DYNAMIC),
                                     NULL, nests };
    g_ptr_array_extend(dispatcher.whole->children, graph->preamble->children, NULL, NULL);
    dispatcher.counters = progress_declare(dispatcher.whole, expr_int(type_index(), counters));
    for (guint i = 0; i < counters; i++)
        block_append(dispatcher.whole, stmt_assign(loc, counter(&dispatcher, (int)i), wide(0)));
    block_append(dispatcher.whole, dispatcher.parallel);
    return dispatcher;
}

static struct stmt *post(const struct dispatcher *dispatcher, int at, struct expr *value)
{
    return progress_post(dispatcher->loc, counter(dispatcher, at), value, dispatcher->nests);
}

static struct stmt *await(const struct dispatcher *dispatcher, int at, struct expr *value)
{
    return progress_await(dispatcher->loc, counter(dispatcher, at), value, dispatcher->nests);
}

static struct expr *goes(struct path path)
{
    return expr_binary_int(OP_EQ, path.branch->outcome, path.side);
}

struct stmt *dispatch_in_order(const struct task_graph *graph, GPtrArray *works, bool nests)
{
    struct dispatcher dispatcher = dispatcher_new(graph, graph->tasks->len, nests);
    FOR_EACH(struct task, task, graph->tasks) {
        struct stmt *turn = stmt_block(task->loc), *work = stmt_block(task->loc);
        const struct task *test = task->path.branch ? task->path.branch->test : NULL;
        FOR_EACH(struct task, need, task->needs)
            block_append(need == test ? turn : work, await(&dispatcher, need->place, wide(1)));
        block_append(work, works->pdata[task->place]);
        block_append(turn, test ? stmt_if(task->loc, goes(task->path), work, NULL) : work);
        block_append(turn, post(&dispatcher, task->place, wide(1)));
        block_append(
            dispatcher.parallel->body,
            stmt_if(task->loc,
                    expr_binary_int(OP_EQ, expr_var(dispatcher.parallel->var), task->place), turn,
                    NULL));
    }
    return dispatcher.whole;
}

/* The last two are sets of tasks, a bit for each. One that a branch rules out counts as ended. */
enum { LOCK, TAKEN, ENDED, SHARED_COUNTERS };

static int64_t bit_of(const struct task *task)
{
    return (int64_t)1 << task->place;
}

static struct stmt *call_on_lock(const struct dispatcher *dispatcher, const char *name)
{
    return stmt_evaluate(dispatcher->loc, NULL,
                         PRIMITIVE(type_void(), name, expr_address(counter(dispatcher, LOCK))));
}

/* Sets `chosen` to a task's bit, or to 0 once none is left. */
static struct stmt *take_task(const struct dispatcher *dispatcher, const struct task_graph *graph,
                              struct expr *chosen)
{
    struct srcloc loc = dispatcher->loc;
    struct stmt *loop = stmt_while(loc, expr_int(type_int(), 1), NULL), *body = loop->body;
    block_append(body, call_on_lock(dispatcher, "weft_lock"));
    struct expr *taken = block_let(body, "taken", counter(dispatcher, TAKEN));
    struct expr *ended = block_let(body, "ended", counter(dispatcher, ENDED));
    int64_t all = 0;
    for (guint i = graph->tasks->len; i-- > 0;) {
        const struct task *task = graph->tasks->pdata[i];
        int64_t needs = 0;
        FOR_EACH(struct task, need, task->needs)
            needs |= bit_of(need);
        struct expr *is_ready = expr_binary(
            OP_LOGICAL_AND, expr_unary(OP_NOT, expr_binary_int(OP_AND, taken, bit_of(task))),
            expr_binary_int(OP_EQ, expr_binary_int(OP_AND, ended, needs), needs));
        block_append(body,
                     stmt_if(loc, is_ready, stmt_assign(loc, chosen, wide(bit_of(task))), NULL));
        all |= bit_of(task);
    }
    block_append(body,
                 stmt_assign(loc, counter(dispatcher, TAKEN), expr_binary(OP_OR, taken, chosen)));
    block_append(body, call_on_lock(dispatcher, "weft_unlock"));
    block_append(
        body, stmt_if(loc, expr_binary(OP_LOGICAL_OR, chosen, expr_binary_int(OP_EQ, taken, all)),
                      stmt_leave(loc, loop), NULL));
    block_append(body, await(dispatcher, ENDED, expr_binary_int(OP_ADD, ended, 1)));
    return loop;
}

static int64_t tasks_within(const struct task_graph *graph, struct path path)
{
    int64_t bits = 0;
    FOR_EACH(struct task, task, graph->tasks)
        bits |= path_is_within(task->path, path) ? bit_of(task) : 0;
    return bits;
}

struct stmt *dispatch_when_ready(const struct task_graph *graph, GPtrArray *works, bool nests)
{
    struct dispatcher dispatcher = dispatcher_new(graph, SHARED_COUNTERS, nests);
    struct srcloc loc = dispatcher.loc;
    struct stmt *body = dispatcher.parallel->body, *finish = stmt_block(loc);
    struct expr *chosen = block_let(body, "chosen", wide(0));
    block_append(body, take_task(&dispatcher, graph, chosen));
    struct expr *settled = block_let(body, "settled", chosen);
    FOR_EACH(struct task, task, graph->tasks) {
        struct stmt *turn = stmt_block(task->loc);
        block_append(turn, works->pdata[task->place]);
        FOR_EACH(struct branch, branch, graph->branches) {
            struct path then = { branch, SIDE_THEN }, otherwise = { branch, SIDE_ELSE };
            struct expr *ruled_out = expr_select(goes(then), wide(tasks_within(graph, otherwise)),
                                                 wide(tasks_within(graph, then)));
            if (branch->test == task)
                block_append(turn,
                             stmt_assign(loc, settled, expr_binary(OP_OR, settled, ruled_out)));
        }
        block_append(body,
                     stmt_if(task->loc, expr_binary_int(OP_EQ, chosen, bit_of(task)), turn, NULL));
    }
    struct expr *taken = counter(&dispatcher, TAKEN);
    block_append(finish, call_on_lock(&dispatcher, "weft_lock"));
    block_append(finish, stmt_assign(loc, taken, expr_binary(OP_OR, taken, settled)));
    block_append(
        finish, post(&dispatcher, ENDED, expr_binary(OP_OR, counter(&dispatcher, ENDED), settled)));
    block_append(finish, call_on_lock(&dispatcher, "weft_unlock"));
    block_append(body, stmt_if(loc, chosen, finish, NULL));
    return dispatcher.whole;
}
