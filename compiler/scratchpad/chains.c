/* Cuts a task graph into chains, in which each task follows the one before it anyway. A chain can
 * then have one core at no loss, and its tasks find there what the earlier ones have left. */
#include "compiler/scratchpad/mirrors.h"

enum { MAX_TASKS = 64 };

static struct expr *counter_of(const struct stmt *stmt, const char *signal)
{
    bool is_signal = stmt->kind == STMT_EVALUATE && stmt->value->kind == EXPR_PRIMITIVE &&
                     g_str_equal(stmt->value->text, signal);
    return is_signal ? stmt->value->operands[0] : NULL;
}

static struct expr *posted_counter(const struct stmt *turn)
{
    guint count = turn->children->len;
    return count ? counter_of(block_at(turn, count - 1), "weft_post") : NULL;
}

static uint64_t find_ancestors(const GPtrArray *earlier, struct stmt *tree)
{
    uint64_t ancestors = 0;
    FOR_EACH(struct macro_task, task, earlier)
        if (counter_of(tree, "weft_await") == posted_counter(task->turn))
            ancestors |= task->ancestors | (uint64_t)1 << task_at;
    FOR_EACH_STMT(child, tree)
        ancestors |= find_ancestors(earlier, child);
    return ancestors;
}

static struct macro_task *task_new(const struct stager *stager, const GPtrArray *earlier,
                                   struct stmt *turn)
{
    struct macro_task task = { turn,
                               find_ancestors(earlier, turn),
                               g_ptr_array_new(),
                               g_hash_table_new(NULL, NULL),
                               g_hash_table_new(NULL, NULL),
                               0 };
    g_autoptr(Region) region = region_new(turn);
    FOR_EACH(struct access, access, region->accesses) {
        if (stager_is_local(stager, access->address))
            continue;
        g_ptr_array_add(task.accesses, access);
        g_hash_table_add(task.used, stager_family(stager, access->address));
        if (access->is_write)
            g_hash_table_add(task.written, stager_family(stager, access->address));
    }
    return arena_copy(&task, sizeof task);
}

/* As dispatch_in_order leaves them. */
static GPtrArray *find_tasks(const struct stager *stager)
{
    const struct stmt *parallel = stager->parallel;
    g_autoptr(GPtrArray) tasks = g_ptr_array_new();
    FOR_EACH_STMT(child, stager->staging->body) {
        if (child->kind == STMT_DECLARE)
            continue;
        if (tasks->len == MAX_TASKS || child->kind != STMT_IF || !posted_counter(child->body) ||
            child->value != expr_binary_int(OP_EQ, expr_var(parallel->var), tasks->len))
            return NULL;
        g_ptr_array_add(tasks, task_new(stager, tasks, child->body));
    }
    return expr_is_int(parallel->upper, tasks->len) ? g_steal_pointer(&tasks) : NULL;
}

/* What a chain has written counts for more, since no other chain can keep that. */
static int shared_weight(const GPtrArray *tasks, const struct macro_task *task, int home)
{
    int weight = 0;
    FOR_EACH(struct macro_task, earlier, tasks) {
        if (earlier == task)
            break;
        GHashTableIter families;
        void *family;
        g_hash_table_iter_init(&families, earlier->used);
        while (earlier->home == home && g_hash_table_iter_next(&families, &family, NULL))
            if (g_hash_table_contains(task->used, family))
                weight += g_hash_table_contains(earlier->written, family) ? MAX_TASKS : 1;
    }
    return weight;
}

static bool choose_homes(const GPtrArray *tasks, int cores)
{
    guint last[MAX_TASKS]; /* task of each chain */
    int chains = 0;
    FOR_EACH(struct macro_task, task, tasks) {
        int best = -1, most = -1;
        for (int home = 0; home < chains; home++) {
            bool follows = cores == 1 || task->ancestors >> last[home] & 1;
            int weight = follows ? shared_weight(tasks, task, home) : -1;
            best = weight > most ? home : best;
            most = MAX(most, weight);
        }
        task->home = most <= 0 && chains < cores ? chains++ : best;
        if (task->home < 0)
            return false;
        last[task->home] = task_at;
    }
    return true;
}

GPtrArray *stager_find_chains(struct stager *stager)
{
    g_autoptr(GPtrArray) tasks = find_tasks(stager);
    return tasks && choose_homes(tasks, stager->plan->target->cores) ? g_steal_pointer(&tasks)
                                                                     : NULL;
}

/* The bytes that a store leaves no gap in, or none. One count may be unknown: if that is not
 * positive, the bounds are empty too. */
static struct bounds filled_bytes(const struct access *store)
{
    struct poly *low = store->address.offset, *reach = store->size, *slope, *rest;
    struct bounds none = { NULL, NULL };
    int64_t bytes;
    for (const struct scope *scope = store->scope; scope; scope = scope->outer) {
        const struct stmt *loop = scope->stmt;
        if (!low || !poly_is_constant(reach, &bytes) || bytes <= 0 || loop->step != 1 ||
            !poly_split(low, expr_var(loop->var), &slope, &rest) || !slope ||
            !poly_equal(slope, reach))
            return none;
        struct poly *lower = poly_from_expr(loop->lower, NULL);
        low = poly_add(rest, poly_scale(lower, bytes));
        reach = poly_scale(poly_sub(poly_from_expr(loop->upper, NULL), lower), bytes);
    }
    return (struct bounds){ low, poly_plus(poly_add(low, reach), -1) };
}

static bool is_at_most(const struct poly *a, const struct poly *b)
{
    int64_t distance;
    return poly_is_constant(poly_sub(b, a), &distance) && distance >= 0;
}

bool task_overwrites(const struct stager *stager, const struct macro_task *task,
                     struct expr *family, struct bounds bytes)
{
    bool covers = false;
    FOR_EACH(struct access, access, task->accesses) {
        if (stager_family(stager, access->address) != family)
            continue;
        if (!access->is_write)
            return false;
        if (!access->certain || access->assumptions->len > 0)
            continue;
        struct bounds filled = filled_bytes(access);
        covers |= is_at_most(filled.low, bytes.low) && is_at_most(bytes.high, filled.high);
    }
    return covers;
}
