//! Counts through every way in which the choices of one move can go.
//!
//! A move is written as plain code that asks for a choice wherever it needs one, and is made again
//! for each reading of the odometer.

#[derive(Default)]
pub struct Odometer {
    /// Each choice that the move has asked for: the answer, and how many there were.
    wheels: Vec<(usize, usize)>,
    asked: usize,
}

impl Odometer {
    /// One of `among` ways.
    #[inline]
    pub fn choose(&mut self, among: usize) -> usize {
        if among <= 1 {
            return 0;
        }
        if self.asked == self.wheels.len() {
            self.wheels.push((0, among));
        }
        self.asked += 1;
        self.wheels[self.asked - 1].0
    }

    /// Gives the same answers again.
    pub fn rewind(&mut self) {
        self.asked = 0;
    }

    /// Goes on to the next reading. After the last it gives `false`, and is ready for another move.
    #[inline]
    pub fn turn(&mut self) -> bool {
        self.asked = 0;
        while let Some((answer, among)) = self.wheels.pop() {
            if answer + 1 < among {
                self.wheels.push((answer + 1, among));
                return true;
            }
        }
        false
    }
}
