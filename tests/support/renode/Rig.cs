// What surrounds the chip in the monitor's tests: a vibration, the sensor that is plugged in, and logs of the
// firmware's calls and of every rule that it breaks. The files of this folder are compiled as one.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Runtime.InteropServices;
using Antmicro.Renode.Core;
using Antmicro.Renode.Peripherals.Bus;
using Antmicro.Renode.Peripherals.CPU;
using Antmicro.Renode.Peripherals.I2C;
using Antmicro.Renode.Peripherals.IRQControllers;
using Antmicro.Renode.Peripherals.Miscellaneous;
using Antmicro.Renode.Peripherals.Sensors;
using Antmicro.Renode.Peripherals.SPI;
using Antmicro.Renode.Time;

namespace Antmicro.Renode.Peripherals.Rig
{
    public abstract class Rig : IPeripheral
    {
        protected Rig(IMachine machine, CortexM cpu, ADXL345 adxl345, LIS2DW12 lis2dw12)
        {
            Machine = machine;
            this.cpu = cpu;
            this.adxl345 = adxl345;
            this.lis2dw12 = lis2dw12;
            machine.ObtainManagedThread(EachMillisecond, 1000).Start();
        }

        // Little-endian int16 counts of x, y and z in turn. The ADC gets z. Unless they repeat, silence follows them.
        public void Load(string path, bool repeat)
        {
            var bytes = File.ReadAllBytes(path);
            counts = new short[bytes.Length / 2];
            Buffer.BlockCopy(bytes, 0, counts, 0, bytes.Length);
            this.repeat = repeat;
            next = 0;
        }

        // Powers a sensor up, with a clock that gives `hertz` samples a second. The firmware sets the ADC's rate.
        public void Plug(string sensor, string bus, int hertz)
        {
            Hertz = hertz;
            renodes = sensor == "adxl345" ? adxl345 : sensor == "lis2dw12" ? (II2CPeripheral)lis2dw12 : null;
            OnI2c = bus == "I2C" ? renodes : null;
            onSpi = bus != "SPI" ? null : sensor == "iis3dwb" ? new Iis3dwb(this) : sensor == "kx134" ? new Kx134(this)
                : (SpiSensor)new SpiFace(this, renodes);
            broken.Clear();
            File.WriteAllText("broken", "");
        }

        // Each line of "calls" is a function's name and its second and third arguments. What is pushed goes to "pushed".
        public void LogCalls(string prefix, int axes)
        {
            calls?.Dispose();
            pushed?.Dispose();
            calls = new StreamWriter("calls");
            pushed = File.Create("pushed");
            foreach(var name in new[] { "push", "clock", "set_speed", "overrun", "sensor_failed" })
            {
                cpu.AddHook(Machine.SystemBus.GetSymbolAddress(prefix + name), (_, __) =>
                {
                    ulong first = cpu.GetRegister(1).RawValue, second = cpu.GetRegister(2).RawValue;
                    calls.Write($"{name} {first} {second}\n");
                    if(name == "push")
                    {
                        pushed.Write(Machine.SystemBus.ReadBytes(first, 2 * axes * (int)second));
                    }
                });
            }
        }

        public void FlushCalls()
        {
            calls.Flush();
            pushed.Flush();
        }

        // Runs of instructions are counted by their first address, their length, and the address that followed.
        public void StartProfile()
        {
            profile = new Dictionary<(ulong, uint, ulong), long>();
            (ulong start, uint length) last = (0, 0);
            cpu.SetHookAtBlockEnd((start, length) =>
            {
                if(length > 0)
                {
                    CollectionsMarshal.GetValueRefOrAddDefault(profile, (last.start, last.length, start), out _)++;
                    last = (start, length);
                }
            });
        }

        public void EndProfile()
        {
            cpu.SetHookAtBlockEnd(null);
            File.WriteAllLines("profile", profile.Select(run => $"{run.Key.Item1} {run.Key.Item2} {run.Key.Item3} {run.Value}"));
            profile = null;
        }

        public void Dump(ulong address, int bytes) => File.WriteAllBytes("dump", Machine.SystemBus.ReadBytes(address, bytes));

        // Talks to the sensor with no firmware: transfers in hexadecimal, and pauses such as "20ms".
        public void Script(string steps, int mode, int clockHz)
        {
            var now = Now;
            foreach(var step in steps.Split(' '))
            {
                if(step.EndsWith("ms"))
                {
                    now += int.Parse(step.Replace("ms", "")) / 1000.0;
                    continue;
                }
                onSpi.Select(now, mode, clockHz);
                Array.ForEach(Convert.FromHexString(step), sent => onSpi.Transmit(sent));
                onSpi.Deselect();
            }
        }

        public void Require(bool kept, string rule)
        {
            if(!kept && broken.Add(rule))
            {
                File.AppendAllText("broken", rule + "\n");
            }
        }

        // The core executes nothing for so long, and interrupts wait.
        public void Halt(ulong microseconds) => cpu.SkipTime(TimeInterval.FromMicroseconds(microseconds));

        // Once, at the end of the next SPI transfer that reads this register.
        public void HaltAfterReading(int register, ulong microseconds) => halt = (register, microseconds);

        public short[] Take()
        {
            var start = 3 * (next++ % (counts.Length / 3));
            return new[] { counts[start], counts[start + 1], counts[start + 2] };
        }

        public virtual void Reset() => selected = false;

        public double Now
        {
            get
            {
                if(cpu.OnPossessedThread)
                {
                    cpu.SyncTime();
                }
                return Machine.ClockSource.CurrentValue.TotalSeconds;
            }
        }

        public bool HasMore => repeat || 3 * next < counts.Length;
        public int Hertz { get; private set; }
        public IMachine Machine { get; }
        public event Action Millisecond;

        protected void ChipSelect(bool low, int mode, int clockHz)
        {
            if(low && !selected)
            {
                onSpi?.Select(Now, mode, clockHz);
            }
            else if(!low && selected)
            {
                onSpi?.Deselect();
                if(halt is var (register, microseconds) && onSpi?.Command == (0x80 | register))
                {
                    halt = null;
                    Halt(microseconds);
                }
            }
            selected = low;
        }

        protected byte Exchange(byte sent) => selected && onSpi != null ? onSpi.Transmit(sent) : (byte)0xFF;

        protected bool Profiling => profile != null;
        protected II2CPeripheral OnI2c { get; private set; }

        // Renode's own sensors have no clock.
        private void EachMillisecond()
        {
            Millisecond?.Invoke();
            for(due += renodes == null || onSpi is SpiFace { Standby: true } ? 0 : Hertz; due >= 1000; due -= 1000)
            {
                var axes = HasMore ? Take() : null;
                if(axes != null && renodes == adxl345)
                {
                    adxl345.FeedSample((short)(4 * axes[0]), (short)(4 * axes[1]), (short)(4 * axes[2]));
                }
                else if(axes != null)
                {
                    lis2dw12.FeedAccelerationSample(axes[0] * 0.001952m, axes[1] * 0.001952m, axes[2] * 0.001952m);
                }
            }
        }

        private readonly CortexM cpu;
        private readonly ADXL345 adxl345;
        private readonly LIS2DW12 lis2dw12;
        private readonly HashSet<string> broken = new HashSet<string>();
        private Dictionary<(ulong, uint, ulong), long> profile;
        private (int, ulong)? halt;
        private II2CPeripheral renodes;
        private SpiSensor onSpi;
        private short[] counts = new short[0];
        private StreamWriter calls;
        private Stream pushed;
        private int next, due;
        private bool repeat, selected;
    }
}
