// What Renode lacks for the monitor's tests: samples that arrive in the machine's own time, an SPI face for its
// I2C sensors, the nRF52840's ADC, pin events and flash controller, and a log of the firmware's calls.
using System;
using System.IO;
using Antmicro.Renode.Core;
using Antmicro.Renode.Peripherals.Bus;
using Antmicro.Renode.Peripherals.CPU;
using Antmicro.Renode.Peripherals.I2C;
using Antmicro.Renode.Peripherals.Miscellaneous;
using Antmicro.Renode.Peripherals.Sensors;
using Antmicro.Renode.Peripherals.SPI;

namespace Antmicro.Renode.Peripherals.Rig
{
    // Registered where the SAADC is, which it also plays.
    public class MonitorRig : IDoubleWordPeripheral, IKnownSize, INRFEventProvider
    {
        public MonitorRig(IMachine machine)
        {
            this.machine = machine;
            machine.ObtainManagedThread(EachMillisecond, 1000).Start();
        }

        // Little-endian int16 counts, for the z axis or the ADC. Unless they repeat, silence follows them.
        public void Load(string path, bool repeat)
        {
            var bytes = File.ReadAllBytes(path);
            counts = new short[bytes.Length / 2];
            Buffer.BlockCopy(bytes, 0, counts, 0, bytes.Length);
            this.repeat = repeat;
            next = 0;
        }

        // The rig itself stands for the ADC, whose rate the firmware sets.
        public void Feed(IPeripheral sensor, int hertz)
        {
            target = sensor is SpiFace face ? face.Sensor : sensor;
            this.hertz = hertz;
        }

        // Each line is the function's name and its second and third arguments.
        public void LogCalls(CortexM cpu, string prefix, string path)
        {
            log?.Dispose();
            log = new StreamWriter(path) { AutoFlush = true };
            foreach(var name in new[] { "push", "clock", "set_speed", "overrun", "sensor_failed" })
            {
                cpu.AddHook(machine.SystemBus.GetSymbolAddress(prefix + name), (_, __) =>
                    log.WriteLine($"{name} {cpu.GetRegister(1).RawValue} {cpu.GetRegister(2).RawValue}"));
            }
        }

        public uint ReadDoubleWord(long offset) => registers[offset / 4];

        public void WriteDoubleWord(long offset, uint value)
        {
            registers[offset / 4] = value;
            if(offset == Start && registers[Enable / 4] == 1)
            {
                pointer = registers[Pointer / 4];
                room = registers[MaxCount / 4];
                Raise(Started);
            }
            else if(offset == Sample && (registers[SampleRate / 4] & 0x1000) != 0)
            {
                sampling = true;
            }
            UpdateInterrupt();
        }

        public void Reset()
        {
            Array.Clear(registers, 0, registers.Length);
            room = ticks = 0;
            sampling = false;
            IRQ.Unset();
        }

        public GPIO IRQ { get; } = new GPIO();
        public long Size => 0x1000;
        public event Action<uint> EventTriggered;

        private void EachMillisecond()
        {
            if(target == this)
            {
                Convert();
                return;
            }
            for(due += hertz; due >= 1000; due -= 1000)
            {
                if(HasMore && target is ADXL345 adxl)
                {
                    adxl.FeedSample(40, -40, (short)(4 * Take()));
                }
                else if(HasMore && target is LIS2DW12 lis)
                {
                    lis.FeedAccelerationSample(0.1m, -0.1m, Take() * 0.001952m);
                }
            }
        }

        // Renode's PPI acts late, so samples that find no block wait for the next.
        private void Convert()
        {
            var period = registers[SampleRate / 4] & 0x7FF;
            ticks += sampling && HasMore ? 16000u : 0;
            for(; sampling && room > 0 && ticks >= period && HasMore; ticks -= period)
            {
                machine.SystemBus.WriteWord(pointer, (ushort)Take());
                pointer += 2;
                if(--room == 0)
                {
                    Raise(End);
                }
            }
        }

        private bool HasMore => repeat || next < counts.Length;
        private short Take() => counts[next++ % counts.Length];

        private void UpdateInterrupt() => IRQ.Set((registers[Started / 4] & registers[InterruptEnable / 4] & 1) != 0);

        private void Raise(uint offset)
        {
            registers[offset / 4] = 1;
            EventTriggered?.Invoke(offset);
        }

        private const uint Start = 0x000, Sample = 0x004, Started = 0x100, End = 0x104, InterruptEnable = 0x304;
        private const uint Enable = 0x500, SampleRate = 0x5F8, Pointer = 0x62C, MaxCount = 0x630;

        private readonly IMachine machine;
        private readonly uint[] registers = new uint[0x400];
        private short[] counts = new short[0];
        private StreamWriter log;
        private IPeripheral target;
        private int next, hertz, due;
        private uint pointer, room, ticks;
        private bool sampling, repeat;
    }

    // Registered where the GPIOTE is, since Renode's own gives the PPI no events.
    public class Tachometer : IDoubleWordPeripheral, IKnownSize, INRFEventProvider
    {
        public Tachometer(IMachine machine, uint hertz)
        {
            machine.ObtainManagedThread(Pulse, hertz).Start();
        }

        public uint ReadDoubleWord(long offset) => 0;
        public void WriteDoubleWord(long offset, uint value) => listening |= offset == Config0 && value == FallingOnP103;
        public void Reset() => listening = false;

        public long Size => 0x1000;
        public event Action<uint> EventTriggered;

        // Each pulse bounces once.
        private void Pulse()
        {
            for(var edge = 0; listening && edge < 2; edge++)
            {
                EventTriggered?.Invoke(In0);
            }
        }

        private const uint In0 = 0x100, Config0 = 0x510, FallingOnP103 = 0x22301;
        private bool listening;
    }

    // The NVMC. Each partial erase halts the core for its time and up to 1 ms more; 85 ms of them erase a page.
    public class FlashController : IDoubleWordPeripheral, IKnownSize
    {
        public FlashController(IMachine machine, CortexM cpu)
        {
            this.machine = machine;
            this.cpu = cpu;
            machine.ObtainManagedThread(() =>
            {
                if(left > 0 && --left == 0)
                {
                    cpu.IsHalted = false;
                }
            }, 1000).Start();
        }

        public uint ReadDoubleWord(long offset) => offset == Ready ? 1u : 0u;

        public void WriteDoubleWord(long offset, uint value)
        {
            if(offset == Duration)
            {
                duration = value;
                spent = 0;
            }
            else if(offset == ErasePartly)
            {
                left = duration + 1;
                cpu.IsHalted = true;
                for(spent += duration, offset = 0; spent >= 85 && offset < 4096; offset += 4)
                {
                    machine.SystemBus.WriteDoubleWord(value + (ulong)offset, 0xFFFFFFFF);
                }
            }
        }

        public void Reset()
        {
            left = 0;
            cpu.IsHalted = false;
        }

        public long Size => 0x1000;

        private const uint Ready = 0x400, ErasePartly = 0x518, Duration = 0x51C;
        private readonly IMachine machine;
        private readonly CortexM cpu;
        private uint duration, spent, left;
    }

    // Renode's own ADXL345, behind the data sheet's SPI: a read bit, a multiple-byte bit and an address.
    public class SpiFace : ISPIPeripheral, IGPIOReceiver
    {
        public byte Transmit(byte data)
        {
            if(!selected || !Connected)
            {
                return 0xFF;
            }
            if(transferred++ == 0)
            {
                command = data;
                if((command & 0x80) != 0)
                {
                    Sensor.Write(new[] { (byte)(command & 0x3F) });
                }
                return 0xFF;
            }
            if((command & 0x80) == 0)
            {
                Sensor.Write(new[] { (byte)(command & 0x3F), data });
            }
            else if(transferred == 2 || (command & 0x40) != 0)
            {
                answer = Sensor.Read(1)[0];
            }
            return answer;
        }

        public void OnGPIO(int number, bool value)
        {
            selected = !value;
            transferred = 0;
        }

        public void FinishTransmission() { }
        public void Reset() => Sensor.Reset();

        public bool Connected { get; set; }
        public ADXL345 Sensor { get; } = new ADXL345();

        private bool selected;
        private int transferred;
        private byte command, answer;
    }
}
