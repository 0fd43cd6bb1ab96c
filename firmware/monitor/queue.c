/* ---- the queue between the interrupt and the main loop ----
 * One writer moves the head and one reader the tail, so there is no lock. A record is a word of marks and
 * a count, then any new speed and rate, then that many samples. Gaps and speeds travel with the samples,
 * so the reports do not depend on when the main loop runs. */

#define DETECTOR_MONITOR_LONGEST_RECORD 0x0FFFu
#define DETECTOR_MONITOR_PAUSED 0x1000u
#define DETECTOR_MONITOR_LOST 0x2000u
#define DETECTOR_MONITOR_FAILED 0x4000u
#define DETECTOR_MONITOR_CONDITIONS 0x8000u

#if defined(__GNUC__)
#define DETECTOR_MONITOR_FENCE() __atomic_thread_fence(__ATOMIC_ACQ_REL)
#else
#define DETECTOR_MONITOR_FENCE() ((void)0) /* the indices and the writes of samples are volatile */
#endif

DETECTOR_MONITOR_INLINE uint32_t detector_monitor_acquire(const volatile uint32_t *index)
{
    const uint32_t value = *index;
    DETECTOR_MONITOR_FENCE();
    return value;
}

DETECTOR_MONITOR_INLINE void detector_monitor_release(volatile uint32_t *index, uint32_t value)
{
    DETECTOR_MONITOR_FENCE();
    *index = value;
}

static uint32_t detector_monitor_after(const detector_monitor_queue *queue, uint32_t index, uint32_t count)
{
    return index + count == queue->length ? 0 : index + count;
}

static uint32_t detector_monitor_put(detector_monitor_queue *queue, uint32_t index, uint32_t word)
{
    ((volatile uint16_t *)queue->words)[index] = (uint16_t)word;
    return detector_monitor_after(queue, index, 1);
}

static uint32_t detector_monitor_take(const detector_monitor_queue *queue, uint32_t *index)
{
    const uint32_t word = (uint16_t)queue->words[*index];
    *index = detector_monitor_after(queue, *index, 1);
    return word;
}

/* Volatile keeps this from becoming a call to the C library's memcpy. */
DETECTOR_MONITOR_LOOP void detector_monitor_copy(volatile int16_t *to, const int16_t *from, uint32_t count,
    size_t stride)
{
#if DETECTOR_MONITOR_SIMD
    for (; stride == 1u && count >= 16u; count -= 16u) {
        DETECTOR_MONITOR_UNROLL
        for (int turn = 0; turn < 8; turn++, to += 2, from += 2) {
            ((volatile detector_monitor_pair *)to)->word = ((const detector_monitor_pair *)from)->word;
        }
    }
#endif
    for (size_t index = 0, next = 0; index < count; index++, next += stride) {
        to[index] = from[next];
    }
}

/* Writes the waiting marks, and as many of the samples as fit. Gives their number. */
static uint32_t detector_monitor_write(detector_monitor_queue *queue, const int16_t *samples, uint32_t count,
    size_t stride)
{
    const uint32_t tail = detector_monitor_acquire(&queue->tail), speed = queue->next_centi_rpm;
    const uint32_t rate = queue->writer.next_milli_hz;
    const bool changed = speed != queue->writer.centi_rpm || rate != queue->writer.milli_hz;
    uint32_t head = queue->head;
    const uint32_t room = (tail > head ? tail : tail + queue->length) - head - 1u, heading = changed ? 5u : 1u;
    if (room <= heading) {
        return 0;
    }
    count = detector_monitor_least(count, room - heading);
    const uint32_t marks = queue->writer.marks | (changed ? DETECTOR_MONITOR_CONDITIONS : 0u);
    head = detector_monitor_put(queue, head, marks | count);
    if (changed) {
        head = detector_monitor_put(queue, detector_monitor_put(queue, head, speed), speed >> 16);
        head = detector_monitor_put(queue, detector_monitor_put(queue, head, rate), rate >> 16);
    }
    for (uint32_t done = 0; done < count;) {
        const uint32_t run = detector_monitor_least(count - done, queue->length - head);
        detector_monitor_copy(queue->words + head, samples + done * stride, run, stride);
        head = detector_monitor_after(queue, head, run);
        done += run;
    }
    queue->writer.marks = 0;
    queue->writer.centi_rpm = speed;
    queue->writer.milli_hz = rate;
    detector_monitor_release(&queue->head, head);
    return count;
}

/* Gives false if there is no further record. */
static bool detector_monitor_read_heading(detector_monitor_queue *queue)
{
    uint32_t tail = queue->tail;
    if (tail == detector_monitor_acquire(&queue->head)) {
        return false;
    }
    const uint32_t word = detector_monitor_take(queue, &tail);
    queue->reader.samples = word & DETECTOR_MONITOR_LONGEST_RECORD;
    queue->reader.marks = word & (DETECTOR_MONITOR_PAUSED | DETECTOR_MONITOR_LOST | DETECTOR_MONITOR_FAILED);
    if (word & DETECTOR_MONITOR_CONDITIONS) {
        queue->reader.centi_rpm = detector_monitor_take(queue, &tail);
        queue->reader.centi_rpm |= detector_monitor_take(queue, &tail) << 16;
        queue->reader.milli_hz = detector_monitor_take(queue, &tail);
        queue->reader.milli_hz |= detector_monitor_take(queue, &tail) << 16;
    }
    detector_monitor_release(&queue->tail, tail);
    return true;
}

/* With the queue full, the mark waits for the next record. */
static void detector_monitor_mark(detector_monitor_queue *queue, uint32_t mark)
{
    queue->writer.marks |= mark;
    queue->writer.timing = 0;
    (void)detector_monitor_write(queue, NULL, 0, 0);
}

void detector_monitor_set_speed(detector_monitor *monitor, uint32_t centi_rpm)
{
    monitor->queue.next_centi_rpm = centi_rpm;
}

bool detector_monitor_push(detector_monitor *monitor, const int16_t *samples, size_t count, size_t stride)
{
    detector_monitor_queue *const queue = &monitor->queue;
    for (size_t done = 0; done < count;) {
        const size_t left = count - done;
        const uint32_t wanted =
            left < DETECTOR_MONITOR_LONGEST_RECORD ? (uint32_t)left : DETECTOR_MONITOR_LONGEST_RECORD;
        if (detector_monitor_write(queue, samples + done * stride, wanted, stride) < wanted) {
            detector_monitor_mark(queue, DETECTOR_MONITOR_LOST);
            return false;
        }
        queue->writer.timed_samples = detector_monitor_saturate((uint64_t)queue->writer.timed_samples + wanted);
        done += wanted;
    }
    return true;
}

void detector_monitor_clock(detector_monitor *monitor, uint32_t microseconds)
{
    detector_monitor_queue *const queue = &monitor->queue;
    if (queue->writer.timing) {
        const uint32_t elapsed = microseconds - queue->writer.timed_at;
        const uint32_t slack = DETECTOR_MONITOR_MILLI_HZ / DETECTOR_MONITOR_CLOCK_PARTS;
        if (queue->writer.timed_samples < DETECTOR_MONITOR_CLOCK_SAMPLES) {
            return;
        }
        const uint64_t measured = ((uint64_t)queue->writer.timed_samples * 1000000000u + elapsed / 2u)
            / detector_monitor_most(1u, elapsed);
        const bool likely = detector_monitor_distance(detector_monitor_saturate(measured), DETECTOR_MONITOR_MILLI_HZ)
            <= slack;
        queue->writer.next_milli_hz = likely ? (uint32_t)measured : DETECTOR_MONITOR_NONE;
    }
    queue->writer.timing = 1;
    queue->writer.timed_at = microseconds;
    queue->writer.timed_samples = 0;
}

void detector_monitor_pause(detector_monitor *monitor)
{
    detector_monitor_mark(&monitor->queue, DETECTOR_MONITOR_PAUSED);
}

void detector_monitor_overrun(detector_monitor *monitor)
{
    detector_monitor_mark(&monitor->queue, DETECTOR_MONITOR_LOST);
}

void detector_monitor_sensor_failed(detector_monitor *monitor)
{
    detector_monitor_mark(&monitor->queue, DETECTOR_MONITOR_FAILED);
}
