typedef struct {
    uint32_t nano_g_per_count;
    uint32_t centi_rpm;             /* until detector_monitor_set_speed() gives another */
    uint32_t speed_is_measured;     /* if not, a quiet sensor means that the machine has stopped */
    uint32_t stopped_below_micro_g; /* RMS */
    uint32_t settle_windows;        /* not judged, after a stop */
    uint32_t persistence;           /* diagnoses, from 1 to 10,000 */
    uint32_t waking_weight;         /* what the first diagnosis after a pause, or the start, counts for */
    uint32_t level_percent;         /* of the baseline, up to 10,000 */
    uint32_t zone_b, zone_c, zone_d; /* where each begins, in micrometres a second; 0 for no zones */
    uint32_t alarm_zone;            /* 1 to 3, for B to D */
} detector_monitor_settings;

/* As chosen when this file was generated. */
extern const detector_monitor_settings detector_monitor_defaults;

/* One for each window, overrun or failure of the sensor. Velocities are RMS, in micrometres a second. */
typedef struct {
    uint64_t samples; /* taken since the start */
    uint32_t number;
    uint32_t overruns;
    uint32_t state;  /* DETECTOR_MONITOR_RUNNING, and so on */
    uint32_t answer; /* a detector_answer */
    uint32_t alarms; /* DETECTOR_MONITOR_ALARM_BEARING, and so on, as bits */
    uint32_t cause;  /* the answer behind the bearing alarm */
    uint32_t zone;   /* 0 to 3, for A to D */
    uint32_t centi_rpm;
    uint32_t milli_hz; /* the measured sample rate */
    uint32_t velocity_um_s;
    uint32_t shaft_1x_um_s;
    uint32_t shaft_2x_um_s;
    uint32_t rms_micro_g;
    uint32_t peak_micro_g;
    uint32_t centi_crest;
    uint32_t centi_kurtosis;
    uint32_t baseline_velocity_um_s;
    uint32_t baseline_rms_micro_g;
    detector_result result; /* the model's own; all zeros if it did not run */
} detector_monitor_report;

/* ---- Private, down to detector_monitor. ---- */

typedef struct {
    int64_t high, low; /* high * 2^32 + low */
} detector_monitor_wide;

typedef struct {
    int64_t first, second;
    detector_monitor_wide third, fourth;
    int32_t lowest, highest;
} detector_monitor_moments;

typedef struct {
    detector_monitor_sum integrals[4], delays[4];
    uint32_t phase, unsettled, filled, has_earlier;
    int64_t earlier_sum, later_sum;
    uint32_t frames;
    uint64_t powers[3];
    uint32_t latest[3];
    int32_t earlier[DETECTOR_MONITOR_FRAME / 2];
    int32_t frame[DETECTOR_MONITOR_FRAME];
} detector_monitor_meter;

typedef struct {
    uint32_t batches, rms, velocity, slowest, fastest;
} detector_monitor_band;

typedef struct {
    uint32_t band, centi_rpm, windows, rms_sum, rms_most, velocity_sum, velocity_most;
} detector_monitor_batch;

typedef struct {
    uint32_t alarms, cause, doubt, counts[4];
    detector_monitor_batch batch;
    detector_monitor_band bands[DETECTOR_MONITOR_BANDS];
} detector_monitor_memory;

typedef struct {
    int16_t *words;
    uint32_t length;
    volatile uint32_t head, tail, next_centi_rpm;
    struct {
        uint32_t marks, centi_rpm, milli_hz, next_milli_hz, timing, timed_at, timed_samples;
    } writer;
    struct {
        uint32_t marks, samples, centi_rpm, milli_hz;
    } reader;
} detector_monitor_queue;

typedef struct {
    detector_monitor_settings settings; /* the main loop may change these */
    detector_monitor_queue queue;
    uint64_t samples, speed_sum;
    uint32_t number, overruns, position, slowest, fastest;
    uint32_t settling, warming, waking, has_last, last_centi_rpm, last_velocity, revision;
    int32_t first_sample;
    detector_monitor_moments moments;
    detector_monitor_memory memory;
    detector_monitor_meter meter;
    detector_workspace workspace;
#if !DETECTOR_STREAMS
    int16_t window[DETECTOR_WINDOW];
#endif
} detector_monitor;

/* The caller owns the queue. It needs room, at least 16, for the samples that arrive between two polls
   and up to five more for each push. Call this before any interrupt uses the monitor. */
void detector_monitor_init(detector_monitor *monitor, const detector_monitor_settings *settings, int16_t *queue,
    size_t length);

/* From anywhere. The speed, in hundredths of an rpm, of the samples pushed from now on. */
void detector_monitor_set_speed(detector_monitor *monitor, uint32_t centi_rpm);

/* ---- From the one interrupt, or thread, that has the samples. None of these waits. ---- */

/* Queues samples[0], samples[stride] and so on. Gives false, and counts an overrun, if they do not all fit. */
bool detector_monitor_push(detector_monitor *monitor, const int16_t *samples, size_t count, size_t stride);

/* Optional, after a push: when its last sample was taken, by a good clock that may wrap around. */
void detector_monitor_clock(detector_monitor *monitor, uint32_t microseconds);

/* Each of these ends the window undiagnosed, and keeps the alarms and their persistence. */
void detector_monitor_pause(detector_monitor *monitor);         /* sampling stops on purpose */
void detector_monitor_overrun(detector_monitor *monitor);       /* the sensor or the DMA lost samples */
void detector_monitor_sensor_failed(detector_monitor *monitor); /* once a window, while there are none */

/* ---- From the main loop. ---- */

/* Works through the queue up to the next report. Call it until it gives false. */
bool detector_monitor_poll(detector_monitor *monitor, detector_monitor_report *report);

void detector_monitor_message(const detector_monitor_report *report, uint8_t message[DETECTOR_MONITOR_MESSAGE_BYTES]);

/* Drops the baseline and the alarms, as after a repair. */
void detector_monitor_forget(detector_monitor *monitor);

/* Changes when an alarm does, and when a baseline becomes ready, wider or final: the times to save. */
uint32_t detector_monitor_revision(const detector_monitor *monitor);

/* The baseline and the alarms as a block. Import refuses one that is damaged, or from another kind of
   monitor, and then changes nothing. */
void detector_monitor_export(const detector_monitor *monitor, uint8_t block[DETECTOR_MONITOR_BLOCK_BYTES]);
bool detector_monitor_import(detector_monitor *monitor, const uint8_t *block, size_t length);

/* Two slots, 0 and 1, of a block each, which are erased separately. */
typedef struct {
    bool (*read)(void *context, unsigned slot, uint8_t *block);
    bool (*write)(void *context, unsigned slot, const uint8_t *block);
    void *context;
} detector_monitor_storage;

/* Save never touches the newest good block, so a power cut loses nothing. Load takes the newest good one. */
bool detector_monitor_save(const detector_monitor *monitor, const detector_monitor_storage *storage);
bool detector_monitor_load(detector_monitor *monitor, const detector_monitor_storage *storage);

/* ---- Optional: shaft speed from pulses. Its functions must not interrupt each other. ---- */

typedef struct {
    uint32_t pulses_per_turn, timing, began, latest, pulses, patience, centi_rpm; /* private */
} detector_monitor_tachometer;

void detector_monitor_tachometer_init(detector_monitor_tachometer *tachometer, uint32_t pulses_per_turn);
void detector_monitor_tachometer_pulse(detector_monitor_tachometer *tachometer, uint32_t microseconds);

/* For a hardware counter: `count` pulses since the last call, of which the latest came at this time. */
void detector_monitor_tachometer_pulses(detector_monitor_tachometer *tachometer, uint32_t count, uint32_t microseconds);

/* In hundredths of an rpm; 0 once the pulses have ceased. */
uint32_t detector_monitor_tachometer_speed(detector_monitor_tachometer *tachometer, uint32_t microseconds);
